/* Keeps a window of pieces ahead of a handle's reads. It grows with the streak, so that a short one
 * wastes little. A piece that fails is dropped, and the read that needed it is made on its own. */
#include "client_lib/files/read_ahead.h"

#include "client_lib/files/file.h"
#include "client_lib/io/piece.h"
#include "client_lib/io/write_behind.h"
#include "client_lib/net/waiting.h"
#include "common/base/buffer.h"
#include "layout/containers/list.h"

#include <stdlib.h>

#define STREAK_BYTES_MIN (128 * KIB)
#define REORDER_BYTES (512 * KIB) /* the kernel's own read-ahead comes slightly out of order */

void read_ahead_init(struct read_ahead *ahead)
{
	*ahead = (struct read_ahead){0};
	pthread_mutex_init(&ahead->mutex, NULL);
}

static uint64_t end_of(const struct piece *piece)
{
	return piece->offset + piece->bytes;
}

static void drop_below(struct weft_file *file, uint64_t offset)
{
	struct piece *piece;

	while ((piece = file->read_ahead.queue) && end_of(piece) <= offset) {
		DL_DELETE(file->read_ahead.queue, piece);
		piece_free(file->inode->client, piece);
	}
}

void read_ahead_fini(struct weft_file *file)
{
	/* A read that has been answered may still be asking for more. */
	pthread_mutex_lock(&file->read_ahead.mutex);
	drop_below(file, UINT64_MAX);
	pthread_mutex_unlock(&file->read_ahead.mutex);
	pthread_mutex_destroy(&file->read_ahead.mutex);
}

static bool is_queued(const struct read_ahead *ahead, struct span range)
{
	const struct piece *queue = ahead->queue;

	return queue && range.start >= queue->offset && range.end <= end_of(queue->prev);
}

/* The kernel has several large reads under way, and their threads may overtake each other. One that
 * comes early neither ends the streak nor, as it may just be a skip, asks for more. */
static void note_read(struct weft_file *file, struct span range)
{
	struct read_ahead *ahead = &file->read_ahead;
	struct span *early = &ahead->early;
	uint64_t version = open_inode_data_version(file->inode);
	uint64_t slack = ahead->queue ? REORDER_BYTES : 0;
	bool is_early = range.start > ahead->next_offset + slack;
	bool is_late = range.start + slack < ahead->next_offset;

	if (version != ahead->data_version || is_late || (is_early && !is_queued(ahead, range))) {
		drop_below(file, UINT64_MAX);
		ahead->streak_bytes = 0;
		ahead->next_offset = range.end;
		*early = (struct span){0};
	} else if (!is_early) {
		ahead->streak_bytes += range.end - range.start;
		ahead->next_offset = MAX(ahead->next_offset, range.end);
		if (early->start <= ahead->next_offset)
			ahead->next_offset = MAX(ahead->next_offset, early->end);
	} else {
		*early = (struct span){range.start == early->end ? early->start : range.start,
				       range.end};
	}
	ahead->data_version = version;
}

static void ask_for_more(struct weft_file *file, const struct inode *latest, struct span range)
{
	struct read_ahead *ahead = &file->read_ahead;
	uint64_t window = MIN(2 * ahead->streak_bytes, pieces_window(latest) * PIECE_BYTES);
	uint64_t offset = ahead->queue ? end_of(ahead->queue->prev) : range.start;
	bool asked = false;

	if (ahead->streak_bytes < STREAK_BYTES_MIN)
		return;
	while (offset < MIN(ahead->next_offset + window, latest->size)) {
		struct piece *piece = piece_new(file->inode->client, false, offset);

		if (!piece)
			break;
		piece->bytes =
			MIN(round_down(offset, PIECE_BYTES) + PIECE_BYTES, latest->size) - offset;
		if (piece_start(piece, file->inode, latest) != 0) {
			piece_free(file->inode->client, piece);
			break;
		}
		DL_APPEND(ahead->queue, piece);
		offset = end_of(piece);
		asked = true;
	}
	if (asked)
		pieces_nudge(ahead->queue);
}

/* Returns how many parts hold the range, 0 if the queue does not, or -EINTR. */
static int find_parts(struct weft_file *file, struct span range, struct iovec parts[2])
{
	struct piece *queue = file->read_ahead.queue, *piece;
	int count = 0;

	if (!is_queued(&file->read_ahead, range))
		return 0;
	DL_FOREACH(queue, piece) {
		uint64_t start = MAX(range.start, piece->offset),
			 end = MIN(range.end, end_of(piece));

		if (start >= end)
			continue;
		if (!piece_is_done(piece) && pieces_wait(queue, piece) != 0)
			return -EINTR;
		if (count == 2 || piece_result(piece) != 0) {
			drop_below(file, UINT64_MAX);
			file->read_ahead.streak_bytes = 0;
			return 0;
		}
		parts[count++] =
			(struct iovec){piece_data(piece) + (start - piece->offset), end - start};
	}
	return count;
}

/* Returns 1 if the receiver has been called, 0 if not, or an error. */
static int read_from_queue(struct weft_file *file, struct span range, read_receiver *receive,
			   void *context)
{
	struct read_ahead *ahead = &file->read_ahead;
	struct iovec parts[2];
	int error = wait_for_mutex(file->inode->client, &ahead->mutex);

	if (error)
		return error;
	note_read(file, range);

	struct inode latest = open_inode_latest(file->inode);

	range.end = MIN(range.end, latest.size);
	if (!ahead->queue)
		ask_for_more(file, &latest, range);

	int count = range.start < range.end ? find_parts(file, range, parts) : 0;
	if (count > 0) {
		uint64_t passed = MIN(ahead->next_offset, latest.size);

		receive(context, parts, count);
		drop_below(file, passed - MIN(passed, REORDER_BYTES));
		ask_for_more(file, &latest, range);
	}
	pthread_mutex_unlock(&ahead->mutex);
	return MIN(count, 1);
}

static int read_alone(struct open_inode *file, struct span range, read_receiver *receive,
		      void *context)
{
	struct transfer transfer;
	void *buffer = buffer_new(range.end - range.start);
	int64_t result = transfer_init_contiguous(&transfer, file, false, buffer,
						  range.end - range.start, range.start);

	transfer.trusts_size = true;
	if (result == 0)
		result = buffer ? transfer_run(&transfer) : -ENOMEM;
	transfer_fini(&transfer);
	if (result >= 0)
		receive(context, &(struct iovec){buffer, (size_t)result}, 1);
	free(buffer);
	return (int)MIN(result, 0);
}

int read_ahead_read(struct weft_file *file, uint64_t offset, size_t bytes, read_receiver *receive,
		    void *context)
{
	struct span range = {offset, MIN(offset + bytes, FILE_BYTES_MAX)};
	int result = open_inode_check(file->inode);

	if (!result)
		result = write_behind_drain(file->inode);
	if (!result)
		result = read_from_queue(file, range, receive, context);
	if (result == 0)
		result = read_alone(file->inode, range, receive, context);
	return MIN(result, 0);
}
