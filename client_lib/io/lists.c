/* Deals a transfer's regions out to the objects, in rounds. A round ends when one object has as
 * many as a request holds; the next is dealt while it is under way. */
#include "client_lib/io/lists.h"

#include "layout/datatype/walk.h"

#include <stdlib.h>

#define ROUND_REGIONS_MAX (16 * (uint64_t)LIST_REGIONS_MAX) /* for all objects together */

/* One object's regions in a round. */
struct hand {
	struct extent *extents;
	struct span *spans;
	size_t count, capacity;
	uint64_t bytes;
};

struct dealer {
	const struct transfer *transfer;
	const struct inode *facts;
	uint64_t stream_offset;
	uint64_t region_count;
	struct hand *dealing, *in_flight; /* each an array, by object */
	struct fanout fanout;             /* of in_flight */
};

static int hand_grow(struct hand *hand)
{
	size_t capacity = MAX(2 * hand->capacity, 64);
	struct extent *extents = realloc(hand->extents, capacity * sizeof(*extents));

	if (!extents)
		return -ENOMEM;
	hand->extents = extents;

	struct span *spans = realloc(hand->spans, capacity * sizeof(*spans));
	if (!spans)
		return -ENOMEM;
	hand->spans = spans;
	hand->capacity = capacity;
	return 0;
}

static int hand_add(struct hand *hand, struct extent extent, uint64_t stream_offset)
{
	int error = hand->count == hand->capacity ? hand_grow(hand) : 0;

	if (error)
		return error;
	hand->extents[hand->count] = extent;
	hand->spans[hand->count++] = (struct span){stream_offset, stream_offset + extent.bytes};
	hand->bytes += extent.bytes;
	return 0;
}

static int send_hand(struct dealer *dealer, uint32_t object)
{
	struct hand *hand = &dealer->in_flight[object];
	struct codec regions;

	codec_init_encoder(&regions, FRAME_BODY_BYTES_MAX);
	for (size_t i = 0; i < hand->count; i++)
		codec_extent(&regions, &hand->extents[i]);
	if (!regions.error)
		fanout_add_transfer(
			&dealer->fanout, object, dealer->transfer->writing,
			(struct transfer_request){.kind = TRANSFER_LIST,
						  .description = codec_output(&regions)},
			(struct flow){&dealer->transfer->memory, hand->bytes, hand->spans});
	codec_fini(&regions);
	return regions.error;
}

static int finish_round(struct dealer *dealer)
{
	int error = fanout_run(&dealer->fanout);

	fanout_fini(&dealer->fanout);
	return error;
}

/* Rounds do not overlap, so that of two writes to one place the later wins. */
static int start_round(struct dealer *dealer)
{
	uint32_t object_count = dealer->facts->striping.object_count;
	struct hand *done = dealer->in_flight;
	int error = finish_round(dealer);

	dealer->in_flight = dealer->dealing;
	dealer->dealing = done;
	dealer->region_count = 0;
	if (!error)
		error = fanout_init(&dealer->fanout, dealer->transfer->file, dealer->facts,
				    object_count);
	for (uint32_t i = 0; i < object_count && !error; i++) {
		done[i].count = done[i].bytes = 0;
		if (dealer->in_flight[i].count > 0)
			error = send_hand(dealer, i);
	}
	if (!error)
		calls_nudge(fanout_calls(&dealer->fanout));
	return error;
}

static int deal_region(struct dealer *dealer, uint64_t offset, uint64_t bytes)
{
	int error = 0;

	while (bytes > 0 && !error) {
		struct placement place = striping_locate(&dealer->facts->striping, offset);
		struct extent extent = {place.object_offset, MIN(bytes, place.run_bytes)};

		if (dealer->dealing[place.object].count == LIST_REGIONS_MAX ||
		    dealer->region_count == ROUND_REGIONS_MAX)
			error = start_round(dealer);
		if (!error)
			error = hand_add(&dealer->dealing[place.object], extent,
					 dealer->stream_offset);
		dealer->region_count++;
		dealer->stream_offset += extent.bytes;
		offset += extent.bytes;
		bytes -= extent.bytes;
	}
	return error;
}

static int deal_runs(void *dealer, const struct runs *runs)
{
	int error = 0;

	for (uint64_t i = 0; i < runs->count && !error; i++)
		error = deal_region(dealer, (uint64_t)(runs->offset + (int64_t)i * runs->stride),
				    runs->bytes);
	return error;
}

int lists_move(const struct transfer *transfer, const struct inode *facts)
{
	size_t object_count = facts->striping.object_count;
	struct hand *hands = calloc(2 * object_count, sizeof(*hands));
	uint64_t start = transfer->memory.stream_offset;

	if (!hands)
		return -ENOMEM;

	struct dealer dealer = {transfer, facts, start, 0, hands, hands + object_count};
	int error =
		pattern_walk(transfer->pattern, start, start + transfer->bytes, deal_runs, &dealer);

	if (!error)
		error = start_round(&dealer);
	if (!error)
		error = finish_round(&dealer);
	fanout_fini(&dealer.fanout);
	for (size_t i = 0; i < 2 * object_count; i++) {
		free(hands[i].extents);
		free(hands[i].spans);
	}
	free(hands);
	return error;
}
