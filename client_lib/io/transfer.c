/* Runs a transfer: finds its reach, splits it over the objects, and starts again after a
 * truncation. */
#include "client_lib/io/transfer.h"

#include "client_lib/inodes/writes.h"
#include "client_lib/io/lists.h"
#include "client_lib/io/regrouping.h"
#include "common/base/failure.h"
#include "layout/datatype/walk.h"
#include "layout/wire/description.h"

int transfer_init_contiguous(struct transfer *transfer, struct open_inode *file, bool writing,
			     const void *buffer, uint64_t bytes, uint64_t offset)
{
	*transfer = (struct transfer){file, writing, .kind = TRANSFER_CONTIGUOUS,
				      .memory.base = (uintptr_t)buffer, .bytes = bytes};
	if (!range_fits(offset, bytes))
		return failure(-EOVERFLOW, "the range ends past the largest file offset, 2^63 - 1");

	int error = pattern_bytes(bytes, &transfer->memory.pattern);
	if (error)
		return error;
	transfer->pattern = pattern_share(transfer->memory.pattern);
	return pattern_shift(&transfer->pattern, (int64_t)offset);
}

void transfer_fini(struct transfer *transfer)
{
	pattern_free(&transfer->memory.pattern);
	pattern_free(&transfer->pattern);
}

int transfer_describe(struct pattern pattern, struct codec *description)
{
	codec_init_encoder(description, DESCRIPTION_BYTES_MAX);
	if (!description_allowed(pattern))
		return -EMSGSIZE;
	description_encode(description, pattern);
	return description->error;
}

/* Where a transfer lies in a file of a given size. */
struct reach {
	int64_t size;
	int64_t low, high;
	uint64_t bytes_within; /* up to the first byte past the size */
	bool met_end;
};

static int reach_add(void *context, const struct runs *runs)
{
	struct reach *reach = context;
	int64_t last = runs->offset + (int64_t)(runs->count - 1) * runs->stride;
	int64_t high = MAX(runs->offset, last) + (int64_t)runs->bytes;

	reach->low = MIN(reach->low, MIN(runs->offset, last));
	reach->high = MAX(reach->high, high);
	if (reach->met_end || reach->low < 0)
		return 0;
	reach->met_end = high > reach->size;
	if (!reach->met_end) {
		reach->bytes_within += runs->count * runs->bytes;
		return 0;
	}

	int64_t room = reach->size - runs->offset - (int64_t)runs->bytes;
	int64_t whole = room < 0 ? 0 : room / runs->stride + 1;
	int64_t rest = reach->size - (runs->offset + whole * runs->stride);

	reach->bytes_within += (uint64_t)whole * runs->bytes + (uint64_t)MAX(rest, 0);
	return 0;
}

static struct reach reach_of(const struct transfer *transfer, uint64_t size)
{
	struct pattern pattern = transfer->pattern;
	uint64_t start = transfer->memory.stream_offset, end = start + transfer->bytes;
	struct reach reach = {(int64_t)size, INT64_MAX, 0};

	if (!pattern.shape->ascending) {
		pattern_walk(pattern, start, end, reach_add, &reach);
		return reach;
	}

	uint64_t below = pattern_bytes_before(pattern, (int64_t)size);

	reach.low = pattern_run_at(pattern, start).offset;
	reach.high = pattern_run_at(pattern, end - 1).offset + 1;
	reach.bytes_within = MIN(MAX(below, start), end) - start;
	reach.met_end = below < end;
	return reach;
}

/* description is empty for a contiguous transfer. */
static int plan_shares(const struct transfer *transfer, struct blob description,
		       const struct inode *latest, struct fanout *fanout)
{
	const struct striping *striping = &latest->striping;
	struct reach reach = reach_of(transfer, 0);
	uint64_t start = transfer->memory.stream_offset;
	uint64_t first_strip = (uint64_t)reach.low / striping->strip_bytes;
	uint64_t strips = (uint64_t)(reach.high - 1) / striping->strip_bytes - first_strip + 1;
	uint32_t count = (uint32_t)MIN(strips, striping->object_count);
	int error = fanout_init(fanout, transfer->file, latest, count);

	for (uint32_t i = 0; i < count && !error; i++) {
		uint32_t object = (uint32_t)((first_strip + i) % striping->object_count);
		struct share share = {transfer->pattern, *striping, object, start,
				      start + transfer->bytes};
		struct flow flow = {&transfer->memory, share_bytes(share), .share = share};
		struct transfer_request request = {
			.kind = TRANSFER_DATATYPE,
			.offset = start,
			.bytes = transfer->bytes,
			.description = description,
			.striping = *striping,
			.object = object,
		};

		if (description.bytes == 0)
			request = (struct transfer_request){
				.kind = TRANSFER_CONTIGUOUS,
				.offset =
					striping_bytes_below(striping, object, (uint64_t)reach.low),
				.bytes = flow.bytes,
			};
		if (flow.bytes > 0)
			fanout_add_transfer(fanout, object, transfer->writing, request, flow);
	}
	return error;
}

int transfer_plan(const struct transfer *transfer, const struct inode *latest,
		  struct fanout *fanout)
{
	return plan_shares(transfer, (struct blob){0}, latest, fanout);
}

static int move_shares(const struct transfer *transfer, struct blob description,
		       const struct inode *latest)
{
	struct fanout fanout;
	int error = plan_shares(transfer, description, latest, &fanout);

	if (error)
		return error;
	error = fanout_run(&fanout);
	fanout_fini(&fanout);
	return error;
}

static int move(const struct transfer *transfer, const struct inode *latest)
{
	struct codec description;

	if (transfer->kind == TRANSFER_CONTIGUOUS)
		return move_shares(transfer, (struct blob){0}, latest);
	if (transfer->kind == TRANSFER_LIST)
		return lists_move(transfer, latest);

	int error = transfer_describe(transfer->pattern, &description);

	if (error == -EMSGSIZE)
		error = lists_move(transfer, latest);
	else if (!error)
		error = move_shares(transfer, codec_output(&description), latest);
	codec_fini(&description);
	return error;
}

static bool is_outdated(const struct transfer *transfer, const struct inode *latest)
{
	return transfer->epoch && *transfer->epoch != latest->epoch;
}

static int64_t try_write(const struct transfer *transfer, struct reach reach)
{
	struct inode latest;
	int error = writes_prepare(transfer->file, (uint64_t)reach.high, &latest);

	if (!error && is_outdated(transfer, &latest))
		error = STATUS_OLD_EPOCH;
	if (!error)
		error = move(transfer, &latest);
	if (error)
		return error;
	writes_note_end(transfer->file, latest.epoch, (uint64_t)reach.high);
	return (int64_t)transfer->bytes;
}

/* The size is settled before the data is read. The other way round, a range that was not written
 * yet could come back as zeros, and count because the file had grown meanwhile. */
static int64_t try_read(const struct transfer *transfer, struct reach reach, struct inode latest,
			bool size_is_fresh)
{
	struct transfer part = *transfer;

	if (reach.met_end && !size_is_fresh) {
		int error = open_inode_refresh(transfer->file, &latest);

		if (error)
			return error;
		reach = reach_of(transfer, latest.size);
	}
	part.bytes = reach.bytes_within;

	int error = part.bytes > 0 ? move(&part, &latest) : 0;
	if (!error)
		error = open_inode_check(transfer->file);
	return error ? error : (int64_t)part.bytes;
}

static int64_t try_until_current(const struct transfer *transfer)
{
	int error = open_inode_check(transfer->file);

	for (bool again = false; !error && transfer->bytes > 0; again = true) {
		struct inode latest = open_inode_latest(transfer->file);
		struct reach reach = reach_of(transfer, latest.size);

		if (is_outdated(transfer, &latest))
			return STATUS_OLD_EPOCH;
		if (reach.low < 0)
			return failure(-EINVAL, "the view reaches below file offset 0");

		int64_t result = transfer->writing ? try_write(transfer, reach)
						   : try_read(transfer, reach, latest,
							      again || transfer->trusts_size);
		if (result != STATUS_OLD_EPOCH)
			return result;
		error = writes_catch_up(transfer->file, latest.epoch);
	}
	return error;
}

int64_t transfer_run(const struct transfer *transfer)
{
	struct transfer packed = *transfer;
	struct regrouping regrouping;

	if (transfer->bytes == 0 || !regrouping_init(&regrouping, &transfer->memory))
		return try_until_current(transfer);
	packed.memory = regrouping.packed;
	if (transfer->writing)
		regrouping_copy(&regrouping, transfer->bytes, COPY_GATHER);

	int64_t result = try_until_current(&packed);

	if (!transfer->writing && result > 0)
		regrouping_copy(&regrouping, (uint64_t)result, COPY_SCATTER);
	regrouping_fini(&regrouping);
	return result;
}
