/* Datatype I/O hands both types to the library. The other strided paths share one walk, which cuts
 * a span into batches of file regions with their data packed, and differ in how they send one. */
#include "engine/data/paths.h"

#include "engine/data/posix.h"
#include "engine/error.h"

#include <string.h>

#define CLASSIC_REGIONS_MAX 64
#define BATCH_REGIONS_MAX (1 << 18)
#define STAGED_BYTES_MAX (16 << 20)

static int add_result(int64_t result, uint64_t *moved)
{
	*moved += MAX(result, 0);
	return error_from_weft(result);
}

static int move_typed(const struct transfer *transfer, const struct span *span, uint64_t *moved)
{
	struct weft_file *handle = transfer->file->handle;
	uint64_t count = span->memory_type ? span->count : span->bytes;

	if (transfer->direction == WRITE)
		return add_result(weft_write_typed(handle, span->buffer, count, span->memory_type,
						   &transfer->view, span->stream_offset),
				  moved);
	return add_result(weft_read_typed(handle, span->buffer, count, span->memory_type,
					  &transfer->view, span->stream_offset),
			  moved);
}

static int move_contiguous(const struct transfer *transfer, const struct span *span,
			   uint64_t *moved)
{
	int64_t offset = weft_view_file_offset(&transfer->view, span->stream_offset);
	struct weft_region region = {offset, span->bytes};

	if (offset < 0)
		return error_from_weft(offset);
	return posix_move(transfer, &(struct batch){&region, 1, span->buffer, span->bytes}, moved);
}

static int move_packed(const struct transfer *transfer, const struct span *span, uint64_t *moved)
{
	uint64_t start = span->stream_offset - transfer->span.stream_offset;
	uint64_t bytes = MIN(span->bytes, transfer->packed_bytes - start);
	char *packed = transfer->packed + start;
	int result = 0;

	if (span->memory_type && transfer->direction == WRITE)
		result = weft_type_pack(span->memory_type, span->buffer, 0, bytes, packed);
	else if (span->memory_type)
		result = weft_type_unpack(span->memory_type, span->buffer, 0, bytes, packed);
	else if (transfer->direction == WRITE)
		memcpy(packed, span->buffer, bytes);
	else
		memcpy(span->buffer, packed, bytes);
	return add_result(result < 0 ? result : (int64_t)bytes, moved);
}

static int move_list(const struct transfer *transfer, const struct batch *batch, uint64_t *moved)
{
	struct iovec memory = {batch->data, batch->bytes};

	return add_result((transfer->direction == WRITE ? weft_write_list : weft_read_list)(
				  transfer->file->handle, &memory, 1, batch->regions, batch->count),
			  moved);
}

struct walk {
	const struct transfer *transfer;
	const struct span *span;
	struct weft_region *regions;
	size_t capacity;
	char *staging; /* for data that is not packed in the caller's memory, or else NULL */
	uint64_t done;
};

static int cut_batch(const struct walk *walk, struct batch *batch)
{
	const struct span *span = walk->span;
	uint64_t left = span->bytes - walk->done;
	int64_t count = weft_view_regions(&walk->transfer->view, span->stream_offset + walk->done,
					  walk->staging ? MIN(left, STAGED_BYTES_MAX) : left,
					  walk->regions, walk->capacity);

	*batch = (struct batch){walk->regions, MAX(count, 0),
				walk->staging ? walk->staging : span->buffer + walk->done};
	for (size_t i = 0; i < batch->count; i++)
		batch->bytes += walk->regions[i].bytes;
	return error_from_weft(count);
}

static int move_batch(const struct walk *walk, const struct batch *batch, uint64_t *moved)
{
	const struct transfer *transfer = walk->transfer;
	const struct span *span = walk->span;
	int error = MPI_SUCCESS;

	if (walk->staging && transfer->direction == WRITE)
		error = error_from_weft(weft_type_pack(span->memory_type, span->buffer, walk->done,
						       batch->bytes, walk->staging));
	if (!error)
		error = (transfer->path == PATH_POSIX ? posix_move : move_list)(transfer, batch,
										moved);
	if (!error && walk->staging && transfer->direction == READ)
		error = error_from_weft(weft_type_unpack(span->memory_type, span->buffer,
							 walk->done, *moved, walk->staging));
	return error;
}

static int run_walk(struct walk *walk)
{
	while (walk->done < walk->span->bytes) {
		struct batch batch;
		uint64_t moved = 0;
		int error = cut_batch(walk, &batch);

		if (!error)
			error = move_batch(walk, &batch, &moved);
		if (error)
			return error;
		walk->done += moved;
		if (moved < batch.bytes)
			break;
	}
	return MPI_SUCCESS;
}

static int move_regions(const struct transfer *transfer, const struct span *span, uint64_t *moved)
{
	size_t limit =
		transfer->path == PATH_CLASSIC_LIST ? CLASSIC_REGIONS_MAX : BATCH_REGIONS_MAX;
	struct walk walk = {transfer, span, .capacity = MIN(limit, span->bytes)};

	walk.regions = malloc(walk.capacity * sizeof(*walk.regions));
	if (span->memory_type)
		walk.staging = malloc(MIN(span->bytes, STAGED_BYTES_MAX));

	bool ready = walk.regions && (walk.staging || !span->memory_type);
	int error = ready ? run_walk(&walk) : error_no_memory();

	*moved += walk.done;
	free(walk.regions);
	free(walk.staging);
	return error;
}

int paths_move(const struct transfer *transfer, const struct span *span, uint64_t *moved)
{
	switch (transfer->path) {
	case PATH_CONTIGUOUS:
		return move_contiguous(transfer, span, moved);
	case PATH_DATATYPE:
		return move_typed(transfer, span, moved);
	case PATH_COMBINED:
		return move_packed(transfer, span, moved);
	default:
		return move_regions(transfer, span, moved);
	}
}
