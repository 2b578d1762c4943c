/* The bytes of regular files. Threads take a file's parts in turn, and pass over its holes. A file
 * is cut into spans, and where several hosts copy it, each span into a part for each target. */
#include "tools/cp/contents.h"

#include "common/base/failure.h"
#include "tools/cp/spread.h"

#include <stdlib.h>
#include <string.h>

#define PIECES_FOR_A_HELPER 2

/* Finds the data of one open file, in order. */
struct reader {
	const struct volume *volume;
	union handle handle;
	uint64_t size;
	uint64_t data_end; /* of the run of data last found */
};

/* Moves offset to the next data, or to the file's end. */
static int skip_hole(struct reader *reader, uint64_t *offset)
{
	if (*offset < reader->data_end || *offset >= reader->size)
		return 0;
	int64_t start = reader->volume->calls->next_data(reader->handle, *offset);
	if (start == -ENXIO || start >= (int64_t)reader->size) {
		*offset = reader->size;
		return 0;
	}
	int64_t end = start < 0 ? start : reader->volume->calls->next_hole(reader->handle, start);
	if (end < 0)
		return (int)end;
	*offset = (uint64_t)start;
	reader->data_end = MIN((uint64_t)MAX(end, start + 1), reader->size);
	return 0;
}

static int reader_open(struct reader *reader, const struct volume *volume, const char *path,
		       const struct weft_stat *stat)
{
	bool is_small_and_dense =
		stat->size <= POOL_BUFFER_BYTES && stat->allocated_bytes >= stat->size;

	*reader = (struct reader){
		.volume = volume,
		.size = stat->size,
		.data_end = is_small_and_dense ? stat->size : 0,
	};
	return volume->calls->open(volume->client, path, &reader->handle);
}

static int read_exactly(const struct reader *reader, char *buffer, uint64_t bytes, uint64_t offset)
{
	int64_t got = reader->volume->calls->read(reader->handle, buffer, bytes, offset);

	if (got < 0)
		return (int)got;
	return (uint64_t)got == bytes ? 0 : failure(-EAGAIN, "it shrank during the copy");
}

static int compare_open(const struct copy *copy, struct reader *a, struct reader *b, char *buffer)
{
	const uint64_t half = POOL_BUFFER_BYTES / 2;

	for (uint64_t offset = 0; offset < a->size;) {
		uint64_t in_a = offset, in_b = offset;
		int error = copy->must_stop ? -ECANCELED : skip_hole(a, &in_a);

		if (!error)
			error = skip_hole(b, &in_b);
		/* Whichever is still in a hole must be asked again. */
		a->data_end = in_a > in_b ? 0 : a->data_end;
		b->data_end = in_b > in_a ? 0 : b->data_end;
		offset = MIN(in_a, in_b);
		uint64_t bytes = MIN(half, a->size - offset);
		if (!error)
			error = read_exactly(a, buffer, bytes, offset);
		if (!error)
			error = read_exactly(b, buffer + half, bytes, offset);
		if (error || memcmp(buffer, buffer + half, bytes) != 0)
			return error;
		offset += bytes;
	}
	return 1;
}

int contents_compare(const struct item *item, const char *path, char *buffer)
{
	const struct route *route = item->route;
	struct reader original, copied;
	int result = reader_open(&original, route->from, item->source, &item->file_info.stat);

	if (result)
		return result;
	result = reader_open(&copied, route->to, path, &item->file_info.stat);
	if (result == 0) {
		result = compare_open(route->copy, &original, &copied, buffer);
		route->to->calls->close(copied.handle);
	}
	route->from->calls->close(original.handle);
	return result;
}

/* One file on its way. The last thread to leave it finishes and frees it. */
struct transfer {
	struct item *item;
	struct reader reader;
	union handle written;
	char temporary[PATH_MAX];
	bool follows_targets;
	struct striping striping; /* unless it does, one object in strips of the buffer's size */

	pthread_mutex_t mutex;
	uint64_t offset; /* of the next span */
	uint64_t span_end;
	uint64_t part_offset; /* of the span's next part */
	uint32_t parts_left;  /* in the span */
	unsigned threads;
	bool has_failed;
	atomic_bool is_spoiled; /* a host that was lost may yet write to the temporary */

	struct helper {
		struct task task;
		struct transfer *transfer;
	} helpers[];
};

/* Says a file's first failure. Returns whether there was an error. */
static bool failed(struct transfer *transfer, int error, bool is_source, const char *action)
{
	if (!error)
		return false;
	pthread_mutex_lock(&transfer->mutex);
	if (!transfer->has_failed)
		(is_source ? item_fail_source : item_fail_destination)(transfer->item, action,
								       error);
	transfer->has_failed = true;
	pthread_mutex_unlock(&transfer->mutex);
	return true;
}

/* Another host opens both files for each part, so parts are large until the file's end is near. */
static uint64_t part_bytes_for(const struct transfer *transfer)
{
	const struct copy *copy = transfer->item->route->copy;
	uint64_t left = transfer->reader.size - transfer->offset;

	if (!copy->spread || copy->spread->host_count == 1)
		return 1;
	return MIN(left / PIECES_FOR_A_HELPER / copy->pool.thread_count + 1, SPREAD_PART_BYTES_MAX);
}

/* A span is whole stripes, unless one strip is too much for a part. */
static uint64_t span_end_for(const struct transfer *transfer)
{
	const struct striping *striping = &transfer->striping;
	bool is_in_stripes = striping->strip_bytes <= SPREAD_PART_BYTES_MAX;
	uint64_t unit = is_in_stripes ? striping->strip_bytes : POOL_BUFFER_BYTES;
	uint64_t part_bytes = MAX(round_down(part_bytes_for(transfer), unit), unit);

	return MIN(round_down(transfer->offset, unit) +
			   part_bytes * (is_in_stripes ? striping->object_count : 1),
		   transfer->reader.data_end);
}

/* Leaves no parts at the file's end. */
static int begin_span(struct transfer *transfer)
{
	uint64_t before = transfer->offset, strip_bytes = transfer->striping.strip_bytes;
	int error = skip_hole(&transfer->reader, &transfer->offset);

	if (!error && transfer->offset < transfer->reader.size) {
		transfer->part_offset = transfer->offset;
		transfer->offset = transfer->span_end = span_end_for(transfer);
		uint64_t strips = (transfer->span_end - 1) / strip_bytes -
				  transfer->part_offset / strip_bytes + 1;
		transfer->parts_left = (uint32_t)MIN(strips, transfer->striping.object_count);
	}
	transfer->item->route->copy->progress.bytes_passed += transfer->offset - before;
	return error;
}

/* None is left when the region is empty. */
static int take_next_part(struct transfer *transfer, struct file_part *part)
{
	uint64_t strip_bytes = transfer->striping.strip_bytes;

	*part = (struct file_part){.strip_bytes = strip_bytes,
				   .skip_bytes =
					   strip_bytes * (transfer->striping.object_count - 1)};
	pthread_mutex_lock(&transfer->mutex);
	int error = transfer->item->route->copy->must_stop || transfer->has_failed ? -ECANCELED : 0;
	if (!error && transfer->parts_left == 0)
		error = begin_span(transfer);
	if (!error && transfer->parts_left > 0) {
		part->region.offset = transfer->part_offset;
		part->region.bytes = transfer->span_end - transfer->part_offset;
		transfer->part_offset = round_up(transfer->part_offset + 1, strip_bytes);
		transfer->parts_left--;
	}
	pthread_mutex_unlock(&transfer->mutex);
	return error;
}

int contents_move(struct opened from, struct opened to, struct file_part part, char *buffer,
		  bool *is_source)
{
	const struct reader reader = {from.volume, from.handle};

	for (uint64_t offset = part.region.offset, end = offset + part.region.bytes;
	     offset < end;) {
		uint64_t strip_end = round_up(offset + 1, part.strip_bytes);
		uint64_t bytes = MIN(MIN(strip_end, end) - offset, POOL_BUFFER_BYTES);
		int error = read_exactly(&reader, buffer, bytes, offset);

		*is_source = error;
		if (error)
			return error;
		int64_t put = to.volume->calls->write(to.handle, buffer, bytes, offset);
		if (put != (int64_t)bytes)
			return put < 0 ? (int)put : -ENOSPC;
		offset += bytes;
		if (offset == strip_end)
			offset += part.skip_bytes;
	}
	return 0;
}

static void move_part(struct transfer *transfer, struct file_part part, char *buffer)
{
	const struct item *item = transfer->item;
	const struct route *route = item->route;
	struct spread *spread = item->stays_here ? NULL : route->copy->spread;
	const struct striping *striping = &transfer->striping;
	struct placement first = striping_locate(striping, part.region.offset);
	uint64_t bytes = striping_bytes_below(striping, first.object,
					      part.region.offset + part.region.bytes) -
			 first.object_offset;
	uint32_t target = transfer->follows_targets ? striping_target(striping, first.object)
						    : SPREAD_NO_TARGET;
	struct spread_host *host = spread_take_host(spread, route, bytes, target);
	enum spread_outcome outcome =
		host ? spread_send(spread, host, item, transfer->temporary, part) : SPREAD_LEFT;
	bool is_source = false;
	int error = 0;

	if (outcome == SPREAD_LOST)
		transfer->is_spoiled = true;
	if (outcome == SPREAD_LEFT)
		error = contents_move((struct opened){route->from, transfer->reader.handle},
				      (struct opened){route->to, transfer->written}, part, buffer,
				      &is_source);
	if (host)
		spread_return_host(spread, host);
	if (!failed(transfer, error, is_source, is_source ? "read" : "write"))
		route->copy->progress.bytes_copied += bytes;
}

static void move_parts(struct transfer *transfer, char *buffer)
{
	struct file_part part;

	while (!transfer->is_spoiled &&
	       !failed(transfer, take_next_part(transfer, &part), true, "read") &&
	       part.region.bytes > 0)
		move_part(transfer, part, buffer);
}

static void verify(struct transfer *transfer, char *buffer)
{
	int result = contents_compare(transfer->item, transfer->temporary, buffer);

	if (result == 0)
		result = failure(-EIO, "the copy differs from its source");
	failed(transfer, MIN(result, 0), false, "verify");
}

static void finish(struct transfer *transfer, char *buffer)
{
	const struct route *route = transfer->item->route;
	const struct volume *to = route->to;

	if (!transfer->has_failed && transfer->span_end < transfer->reader.size)
		failed(transfer, to->calls->truncate(transfer->written, transfer->reader.size),
		       false, "write");
	if (!transfer->has_failed && route->copy->syncs)
		failed(transfer, to->calls->fsync(transfer->written), false, "sync");
	failed(transfer, to->calls->close(transfer->written), false, "write");
	route->from->calls->close(transfer->reader.handle);
	if (!transfer->has_failed)
		failed(transfer, item_check_unchanged(transfer->item), true, "copy");
	if (!transfer->has_failed && route->copy->verifies)
		verify(transfer, buffer);
	if (transfer->has_failed)
		to->calls->unlink(to->client, transfer->temporary);
	else if (!failed(transfer, item_publish(transfer->item, transfer->temporary), false,
			 "create"))
		route->copy->progress.files_copied++;
}

static void begin_again_here(struct transfer *transfer, char *buffer)
{
	struct item *item = transfer->item;
	const struct route *route = item->route;

	route->to->calls->close(transfer->written);
	route->from->calls->close(transfer->reader.handle);
	route->to->calls->unlink(route->to->client, transfer->temporary);
	route->copy->progress.bytes_passed -= transfer->offset;
	free(transfer);
	item->stays_here = true;
	contents_copy(item, buffer);
}

static void take_part(struct transfer *transfer, char *buffer)
{
	move_parts(transfer, buffer);
	pthread_mutex_lock(&transfer->mutex);
	bool is_last = --transfer->threads == 0;
	pthread_mutex_unlock(&transfer->mutex);
	if (!is_last)
		return;
	if (transfer->is_spoiled && !transfer->has_failed) {
		begin_again_here(transfer, buffer);
		return;
	}
	finish(transfer, buffer);
	free(transfer->item);
	free(transfer);
}

static void help(struct task *task, char *buffer)
{
	take_part(((struct helper *)task)->transfer, buffer);
}

static bool open_both(struct transfer *transfer)
{
	const struct item *item = transfer->item;
	const struct volume *from = item->route->from, *to = item->route->to;

	if (failed(transfer,
		   reader_open(&transfer->reader, from, item->source, &item->file_info.stat), true,
		   "open"))
		return false;
	int error = item_temporary_path(item, transfer->temporary);
	if (!error)
		error = to->calls->create(to->client, transfer->temporary, &transfer->written);
	if (failed(transfer, error, false, "create"))
		from->calls->close(transfer->reader.handle);
	return !error;
}

static void choose_striping(struct transfer *transfer)
{
	const struct route *route = transfer->item->route;

	transfer->follows_targets =
		!transfer->item->stays_here &&
		spread_find_striping(route->copy->spread, route, transfer->reader.handle,
				     transfer->written, &transfer->striping);
	if (!transfer->follows_targets)
		transfer->striping =
			(struct striping){STRIPING_ROUND_ROBIN, .object_count = 1, .ring_size = 1,
					  .strip_bytes = POOL_BUFFER_BYTES};
}

void contents_copy(struct item *item, char *buffer)
{
	struct pool *pool = &item->route->copy->pool;
	unsigned helpers =
		MIN(item->file_info.stat.size / (PIECES_FOR_A_HELPER * POOL_BUFFER_BYTES),
		    pool->thread_count - 1);
	struct transfer *transfer = malloc(sizeof(*transfer) + helpers * sizeof(struct helper));

	if (transfer)
		*transfer = (struct transfer){
			.item = item, .mutex = PTHREAD_MUTEX_INITIALIZER, .threads = helpers + 1};
	else
		item_fail_source(item, "copy", -ENOMEM);
	if (!transfer || !open_both(transfer)) {
		free(transfer);
		free(item);
		return;
	}
	choose_striping(transfer);
	for (unsigned i = 0; i < helpers; i++) {
		transfer->helpers[i] = (struct helper){.task.run = help, .transfer = transfer};
		pool_add(pool, &transfer->helpers[i].task);
	}
	take_part(transfer, buffer);
}
