/* A queue of pieces for each file. Only the last may still grow. */
#include "client_lib/io/write_behind.h"

#include "client_lib/inodes/writes.h"
#include "client_lib/io/piece.h"
#include "client_lib/net/waiting.h"
#include "common/base/clock.h"
#include "layout/containers/list.h"

#include <string.h>

#define LINGER_US 200000

/* Lets stat() see what is buffered. */
static void show_buffered(struct open_inode *file)
{
	const struct piece *piece;
	uint64_t end = 0, bytes = 0;

	DL_FOREACH(file->write_behind.queue, piece) {
		end = MAX(end, piece->offset + piece->bytes);
		bytes += piece->bytes;
	}
	pthread_mutex_lock(&file->mutex);
	file->buffered_end = end;
	file->buffered_bytes = bytes;
	file->writes++;
	pthread_mutex_unlock(&file->mutex);
}

static void retire(struct open_inode *file, struct piece *piece, int error)
{
	if (error)
		writes_note_failure(file, error);
	DL_DELETE(file->write_behind.queue, piece);
	piece_free(file->client, piece);
	show_buffered(file);
	file->write_behind.count--;
}

static void drop_queue(struct open_inode *file)
{
	while (file->write_behind.queue)
		retire(file, file->write_behind.queue, -EIO);
}

static uint64_t piece_limit(const struct piece *piece)
{
	return round_down(piece->offset, PIECE_BYTES) + PIECE_BYTES;
}

/* Whether there is no point in waiting for more. A file's first write is often its only one, and
 * the close that follows would wait for it. */
static bool is_ripe(const struct piece *piece)
{
	return piece->next || piece->offset == 0 ||
	       piece->offset + piece->bytes == piece_limit(piece);
}

/* Starts the pieces that are ripe, or all. */
static int start_pieces(struct open_inode *file, bool all)
{
	struct piece *piece, *next;

	DL_FOREACH_SAFE(file->write_behind.queue, piece, next) {
		uint64_t end = piece->offset + piece->bytes;
		struct inode latest;

		if (piece->started)
			continue;

		/* Also for one that stays, so that the upkeep thread can start it without waiting.
		 */
		int error = writes_prepare(file, end, &latest);
		if (error == -EINTR)
			return error;
		if (!error && (all || is_ripe(piece)))
			error = piece_start(piece, file, &latest);
		if (error)
			retire(file, piece, error);
	}
	return 0;
}

/* Retires the pieces that are done. Those that met a truncation are written again, if may_wait. */
static int collect(struct open_inode *file, bool may_wait)
{
	struct piece *piece;

	while ((piece = file->write_behind.queue) && piece_is_done(piece)) {
		int64_t result = piece_result(piece);

		if (result == STATUS_OLD_EPOCH && !may_wait)
			break;
		if (result == STATUS_OLD_EPOCH)
			result = transfer_run(&piece->transfer);
		else if (result == 0)
			writes_note_end(file, piece->fanout.epoch, piece->offset + piece->bytes);
		if (result == -EINTR)
			return -EINTR;
		retire(file, piece, (int)MIN(result, 0));
	}
	return 0;
}

/* Waits until no more than this many pieces are left. */
static int shrink_to(struct open_inode *file, unsigned count)
{
	struct write_behind *behind = &file->write_behind;
	int error = 0;

	while (behind->count > count && !error) {
		error = start_pieces(file, true);
		if (!error && behind->queue)
			error = pieces_wait(behind->queue,
					    count ? behind->queue : behind->queue->prev);
		if (!error)
			error = collect(file, true);
	}
	return error;
}

static bool overlaps_others(const struct piece *queue, const struct piece *own, struct span range)
{
	const struct piece *piece;

	DL_FOREACH(queue, piece)
		if (piece != own && piece->offset < range.end &&
		    range.start < piece->offset + piece->bytes)
			return true;
	return false;
}

/* Finds or makes the piece for a range; NULL if the client has none to spare. */
static int piece_for(struct open_inode *file, struct span range, struct piece **result)
{
	struct write_behind *behind = &file->write_behind;
	struct piece *last = behind->queue ? behind->queue->prev : NULL;
	bool fits = last && !last->started && range.start >= last->offset &&
		    range.start <= last->offset + last->bytes && range.end <= piece_limit(last);
	bool overlaps = overlaps_others(behind->queue, fits ? last : NULL, range);

	*result = last;
	if (fits && !overlaps)
		return 0;

	struct inode latest = open_inode_latest(file);
	int error = shrink_to(file, overlaps ? 0 : pieces_window(&latest) - 1);

	*result = error ? NULL : piece_new(file->client, true, range.start);
	if (*result) {
		behind->drop_queue = drop_queue;
		DL_APPEND(behind->queue, *result);
		if (behind->count++ == 0)
			open_inodes_ask_for_tending(file->client);
	}
	return error;
}

static int write_through(struct open_inode *file, const void *data, struct span range)
{
	struct transfer transfer;
	int64_t result = transfer_init_contiguous(&transfer, file, true, data,
						  range.end - range.start, range.start);

	if (result == 0)
		result = transfer_run(&transfer);
	transfer_fini(&transfer);
	return (int)MIN(result, 0);
}

static int add_range(struct open_inode *file, const uint8_t *data, struct span range)
{
	struct piece *piece;
	int error = piece_for(file, range, &piece);

	if (error || !piece)
		return error ? error : write_through(file, data, range);
	memcpy(piece->pages.data + (range.start - piece->offset), data, range.end - range.start);
	piece->bytes = MAX(piece->bytes, range.end - piece->offset);
	show_buffered(file);
	return 0;
}

int write_behind_add(struct open_inode *file, const void *data, size_t bytes, uint64_t offset)
{
	int error = range_fits(offset, bytes) ? open_inode_check(file) : -EFBIG;

	if (!error)
		error = wait_for_mutex(file->client, &file->write_behind.mutex);
	if (error)
		return error;
	writes_stamp(file);
	for (uint64_t at = offset; at < offset + bytes && !error;) {
		uint64_t end = MIN(round_down(at, PIECE_BYTES) + PIECE_BYTES, offset + bytes);

		error = add_range(file, (const uint8_t *)data + (at - offset),
				  (struct span){at, end});
		at = end;
	}
	pthread_mutex_unlock(&file->write_behind.mutex);
	return error;
}

void write_behind_push(struct open_inode *file)
{
	/* Whoever holds the mutex, or takes it next, moves the queue on. */
	if (pthread_mutex_trylock(&file->write_behind.mutex) != 0)
		return;
	if (start_pieces(file, false) == 0) {
		pieces_nudge(file->write_behind.queue);
		collect(file, false);
	}
	pthread_mutex_unlock(&file->write_behind.mutex);
}

int write_behind_drain(struct open_inode *file)
{
	if (file->write_behind.count == 0)
		return 0;

	int error = wait_for_mutex(file->client, &file->write_behind.mutex);
	if (error)
		return error;
	error = shrink_to(file, 0);
	pthread_mutex_unlock(&file->write_behind.mutex);
	return error;
}

/* Whether starting the pieces needs no call to the file's home. */
static bool can_start_at_once(struct open_inode *file)
{
	struct inode latest = open_inode_latest(file);

	if (!file->has_written && pthread_mutex_trylock(&file->home_mutex) == 0) {
		file->has_written = true;
		pthread_mutex_unlock(&file->home_mutex);
	}
	return file->has_written &&
	       striping_objects_below(&latest.striping, file->buffered_end) <= latest.object_bound;
}

bool write_behind_tend(struct open_inode *file)
{
	struct write_behind *behind = &file->write_behind;

	if (behind->count == 0)
		return true;
	if (pthread_mutex_trylock(&behind->mutex) != 0)
		return false;
	if (behind->queue && clock_us() - behind->queue->prev->born_us >= LINGER_US &&
	    can_start_at_once(file))
		start_pieces(file, true);
	pieces_nudge(behind->queue);
	collect(file, false);
	pthread_mutex_unlock(&behind->mutex);
	return behind->count == 0;
}
