/* Cuts runs into windows, and reads or writes each. */
#include "server/objects/sieve.h"

#include "server/objects/blocks.h"
#include "server/objects/queries.h"
#include "server/objects/seal.h"
#include "server/store/space.h"

#define LONG_WINDOW_BYTES (64 * KIB)

/* Carrying a shorter gap along costs less than the system calls for another window. */
#define GAP_BYTES_MAX (16 * KIB)

void sieve_init(struct sieve *sieve, struct call *call, struct object *object)
{
	sieve->call = call;
	sieve->object = object;
	sieve->writing = call->request.operation == OP_WRITE;
	sieve->opened = false;
	sieve->window_bytes = payload_open(&call->payload);
	sieve->group_count = 0;
}

/* Runs, and the range of the object that they lie in. */
struct window {
	const struct runs *groups;
	size_t group_count;
	uint64_t low, high;
	uint8_t *packed;
	uint64_t packed_bytes;
};

static int move_through_scratch(const struct sieve *sieve, struct window window)
{
	uint64_t start = round_down(window.low, BLOCK_BYTES);
	uint8_t *blocks = scratch_take();
	int error = blocks_read(sieve->object, blocks, start,
				round_up(window.high, BLOCK_BYTES) - start);

	for (size_t i = 0; i < window.group_count && !error; i++)
		window.packed =
			runs_copy(&window.groups[i], (uintptr_t)blocks - start, window.packed,
				  sieve->writing ? COPY_SCATTER : COPY_GATHER);
	if (!error && sieve->writing)
		error = blocks_write_back(sieve->object, blocks + (window.low - start), window.low,
					  window.high - window.low);
	scratch_give(blocks);
	return error;
}

static int move_window(const struct sieve *sieve, struct window window)
{
	bool is_one_run = window.packed_bytes == window.high - window.low;

	if (is_one_run && sieve->writing)
		return blocks_write(sieve->object, window.packed, window.low, window.packed_bytes);
	if (is_one_run && window.low % BLOCK_BYTES == 0 && window.high % BLOCK_BYTES == 0)
		return blocks_read(sieve->object, window.packed, window.low, window.packed_bytes);
	return move_through_scratch(sieve, window);
}

/* For a window with a bad block, which may lie in a gap. */
static int move_runs_apart(const struct sieve *sieve, uint8_t *packed)
{
	int error = 0;

	object_bind_if_damaged(sieve->object);
	for (size_t i = 0; i < sieve->group_count; i++) {
		const struct runs *group = &sieve->groups[i];

		for (uint64_t index = 0; index < group->count && !error; index++) {
			uint64_t low = (uint64_t)(group->offset + (int64_t)index * group->stride);
			struct runs run = {(int64_t)low, group->bytes, 0, 1};

			error = move_window(sieve, (struct window){&run, 1, low, low + run.bytes,
								   packed, run.bytes});
			packed += run.bytes;
			fiber_pace();
		}
	}
	return error;
}

static int prepare_to_write(const struct sieve *sieve)
{
	const struct transfer_request *request = &sieve->call->request.transfer;
	int error = object_check_writer(sieve->call, sieve->object, request->epoch);

	if (!error && request->striping.kind)
		sieve->object->record.striping = request->striping;
	if (!error)
		error = space_for_data(sieve->high - sieve->low);
	return error ? error : object_unseal(sieve->object, sieve->low, sieve->high);
}

static int move_locked(struct sieve *sieve, uint8_t *packed)
{
	int error = sieve->opened ? 0 : object_open(sieve->object);

	sieve->opened = true;
	if (!error && sieve->writing)
		error = prepare_to_write(sieve);
	else if (!error && sieve->call->request.transfer.epoch < sieve->object->record.epoch)
		error = STATUS_OLD_EPOCH;
	if (error)
		return error;
	error = move_window(sieve, (struct window){sieve->groups, sieve->group_count, sieve->low,
						   sieve->high, packed, sieve->packed_bytes});
	return error == -EIO && sieve->skips_blocks ? move_runs_apart(sieve, packed) : error;
}

int sieve_flush(struct sieve *sieve)
{
	struct payload *payload = &sieve->call->payload;
	uint8_t *packed;

	if (sieve->group_count == 0)
		return 0;

	int error = sieve->writing ? payload_take(payload, sieve->packed_bytes, &packed)
				   : payload_reserve(payload, sieve->packed_bytes, &packed);
	if (error)
		return error;
	if (sieve->high - sieve->low >= LONG_WINDOW_BYTES)
		fiber_give_way();
	else
		fiber_pace();
	object_lock(sieve->object);
	error = move_locked(sieve, packed);
	object_unlock(sieve->object);
	if (!error)
		*(sieve->writing ? &self.counters.bytes_written : &self.counters.bytes_read) +=
			sieve->packed_bytes;
	sieve->group_count = 0;
	return error;
}

static uint64_t window_limit(const struct sieve *sieve)
{
	return round_down(sieve->low, BLOCK_BYTES) + sieve->window_bytes;
}

/* Makes sure that the window can take a run that starts here. */
static int make_room(struct sieve *sieve, uint64_t offset)
{
	bool joins = sieve->group_count > 0 && sieve->group_count < WINDOW_GROUPS_MAX &&
		     offset >= sieve->high && offset - sieve->high < GAP_BYTES_MAX &&
		     offset < window_limit(sieve);

	if (joins)
		return 0;

	int error = sieve_flush(sieve);

	sieve->low = sieve->high = offset;
	sieve->skips_blocks = false;
	sieve->packed_bytes = 0;
	return error;
}

static void add_group(struct sieve *sieve, struct runs group)
{
	sieve->skips_blocks |=
		(uint64_t)group.offset - sieve->high >= BLOCK_BYTES ||
		(group.count > 1 && (uint64_t)group.stride - group.bytes >= BLOCK_BYTES);
	sieve->groups[sieve->group_count++] = group;
	sieve->high =
		(uint64_t)(group.offset + (int64_t)(group.count - 1) * group.stride) + group.bytes;
	sieve->packed_bytes += group.count * group.bytes;
}

static int add_run(struct sieve *sieve, uint64_t offset, uint64_t bytes)
{
	while (bytes > 0) {
		int error = make_room(sieve, offset);

		if (error)
			return error;

		uint64_t part = MIN(bytes, window_limit(sieve) - offset);

		add_group(sieve, (struct runs){(int64_t)offset, part, 0, 1});
		offset += part;
		bytes -= part;
	}
	return 0;
}

int sieve_add(struct sieve *sieve, struct runs runs)
{
	uint64_t offset = (uint64_t)runs.offset, stride = (uint64_t)runs.stride;
	bool dense = runs.count > 1 && stride - runs.bytes < GAP_BYTES_MAX;
	int error = 0;

	while (runs.count > 0 && runs.bytes > 0 && !error) {
		uint64_t count = 1;

		error = make_room(sieve, offset);
		if (error)
			break;

		uint64_t room = window_limit(sieve) - offset;
		if (dense && runs.bytes <= room) {
			count = MIN(runs.count, (room - runs.bytes) / stride + 1);
			add_group(sieve,
				  (struct runs){(int64_t)offset, runs.bytes, runs.stride, count});
		} else {
			error = add_run(sieve, offset, runs.bytes);
		}
		offset += count * stride;
		runs.count -= count;
	}
	return error;
}
