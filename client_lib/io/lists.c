/* Splits a transfer's regions over the objects, in rounds. A round ends when one object has as
 * many as a request holds; the next is filled while it is under way. */
#include "client_lib/io/lists.h"

#include "layout/datatype/walk.h"

#include <stdlib.h>

#define ROUND_REGIONS_MAX (16 * (uint64_t)LIST_REGIONS_MAX) /* for all objects together */

/* One object's regions in a round. */
struct object_list {
	struct extent *extents;
	struct span *spans;
	size_t count, capacity;
	uint64_t bytes;
};

struct splitter {
	const struct transfer *transfer;
	const struct inode *latest;
	uint64_t stream_offset;
	uint64_t region_count;
	struct object_list *filling, *in_flight; /* each an array, by object */
	struct fanout fanout;                    /* of in_flight */
};

static int object_list_grow(struct object_list *object_list)
{
	size_t capacity = MAX(2 * object_list->capacity, 64);
	struct extent *extents = realloc(object_list->extents, capacity * sizeof(*extents));

	if (!extents)
		return -ENOMEM;
	object_list->extents = extents;

	struct span *spans = realloc(object_list->spans, capacity * sizeof(*spans));
	if (!spans)
		return -ENOMEM;
	object_list->spans = spans;
	object_list->capacity = capacity;
	return 0;
}

static int object_list_add(struct object_list *object_list, struct extent extent,
			   uint64_t stream_offset)
{
	int error = object_list->count == object_list->capacity ? object_list_grow(object_list) : 0;

	if (error)
		return error;
	object_list->extents[object_list->count] = extent;
	object_list->spans[object_list->count++] =
		(struct span){stream_offset, stream_offset + extent.bytes};
	object_list->bytes += extent.bytes;
	return 0;
}

static int send_list(struct splitter *splitter, uint32_t object)
{
	struct object_list *object_list = &splitter->in_flight[object];
	struct codec regions;

	codec_init_encoder(&regions, FRAME_BODY_BYTES_MAX);
	for (size_t i = 0; i < object_list->count; i++)
		codec_extent(&regions, &object_list->extents[i]);
	if (!regions.error)
		fanout_add_transfer(
			&splitter->fanout, object, splitter->transfer->writing,
			(struct transfer_request){.kind = TRANSFER_LIST,
						  .description = codec_output(&regions)},
			(struct flow){&splitter->transfer->memory, object_list->bytes,
				      object_list->spans});
	codec_fini(&regions);
	return regions.error;
}

static int finish_round(struct splitter *splitter)
{
	int error = fanout_run(&splitter->fanout);

	fanout_fini(&splitter->fanout);
	return error;
}

/* Rounds do not overlap, so that of two writes to one place the later wins. */
static int start_round(struct splitter *splitter)
{
	uint32_t object_count = splitter->latest->striping.object_count;
	struct object_list *done = splitter->in_flight;
	int error = finish_round(splitter);

	splitter->in_flight = splitter->filling;
	splitter->filling = done;
	splitter->region_count = 0;
	if (!error)
		error = fanout_init(&splitter->fanout, splitter->transfer->file, splitter->latest,
				    object_count);
	for (uint32_t i = 0; i < object_count && !error; i++) {
		done[i].count = done[i].bytes = 0;
		if (splitter->in_flight[i].count > 0)
			error = send_list(splitter, i);
	}
	if (!error)
		calls_nudge(fanout_calls(&splitter->fanout));
	return error;
}

static int split_region(struct splitter *splitter, uint64_t offset, uint64_t bytes)
{
	int error = 0;

	while (bytes > 0 && !error) {
		struct placement place = striping_locate(&splitter->latest->striping, offset);
		struct extent extent = {place.object_offset, MIN(bytes, place.run_bytes)};

		if (splitter->filling[place.object].count == LIST_REGIONS_MAX ||
		    splitter->region_count == ROUND_REGIONS_MAX)
			error = start_round(splitter);
		if (!error)
			error = object_list_add(&splitter->filling[place.object], extent,
						splitter->stream_offset);
		splitter->region_count++;
		splitter->stream_offset += extent.bytes;
		offset += extent.bytes;
		bytes -= extent.bytes;
	}
	return error;
}

static int split_runs(void *splitter, const struct runs *runs)
{
	int error = 0;

	for (uint64_t i = 0; i < runs->count && !error; i++)
		error = split_region(splitter, (uint64_t)(runs->offset + (int64_t)i * runs->stride),
				     runs->bytes);
	return error;
}

int lists_move(const struct transfer *transfer, const struct inode *latest)
{
	size_t object_count = latest->striping.object_count;
	struct object_list *lists = calloc(2 * object_count, sizeof(*lists));
	uint64_t start = transfer->memory.stream_offset;

	if (!lists)
		return -ENOMEM;

	struct splitter splitter = {transfer, latest, start, 0, lists, lists + object_count};
	int error = pattern_walk(transfer->pattern, start, start + transfer->bytes, split_runs,
				 &splitter);

	if (!error)
		error = start_round(&splitter);
	if (!error)
		error = finish_round(&splitter);
	fanout_fini(&splitter.fanout);
	for (size_t i = 0; i < 2 * object_count; i++) {
		free(lists[i].extents);
		free(lists[i].spans);
	}
	free(lists);
	return error;
}
