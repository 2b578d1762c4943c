/* Cuts runs into windows, and reads or writes each. */
#include "server/objects/sieve.h"

#include "server/objects/blocks.h"
#include "server/objects/queries.h"
#include "server/objects/seal.h"
#include "server/store/space.h"

/* A read is sent in smaller pieces, so that the client takes one while the next is read. */
#define READ_WINDOW_BYTES (256 * KIB)
#define WRITE_WINDOW_BYTES PIECE_BYTES_MAX

void sieve_init(struct sieve *sieve, struct call *call, struct object *object)
{
	sieve->call = call;
	sieve->object = object;
	sieve->writing = call->request.operation == OP_WRITE;
	sieve->opened = false;
	sieve->window_bytes = payload_open(&call->payload,
					   sieve->writing ? WRITE_WINDOW_BYTES : READ_WINDOW_BYTES);
	sieve->group_count = 0;
}

static int move_through_scratch(const struct sieve *sieve, uint8_t *packed)
{
	uint64_t start = round_down(sieve->low, BLOCK_BYTES);
	uint8_t *blocks = scratch_take();
	int error = blocks_read(sieve->object, blocks, start,
				round_up(sieve->high, BLOCK_BYTES) - start);

	for (size_t i = 0; i < sieve->group_count && !error; i++)
		packed = runs_copy(&sieve->groups[i], (uintptr_t)blocks - start, packed,
				   sieve->writing ? COPY_SCATTER : COPY_GATHER);
	if (!error && sieve->writing)
		error = blocks_write_back(sieve->object, blocks + (sieve->low - start), sieve->low,
					  sieve->high - sieve->low);
	scratch_give(blocks);
	return error;
}

static bool is_one_run(const struct sieve *sieve)
{
	return sieve->packed_bytes == sieve->high - sieve->low;
}

static int write_window(const struct sieve *sieve, uint8_t *packed)
{
	int error = object_check_writer(sieve->call, sieve->object,
					sieve->call->request.transfer.epoch);

	if (!error && sieve->call->request.transfer.striping.kind)
		sieve->object->record.striping = sieve->call->request.transfer.striping;
	if (!error)
		error = space_for_data(sieve->high - sieve->low);
	if (!error)
		error = object_unseal(sieve->object, sieve->low, sieve->high);
	if (error)
		return error;
	if (is_one_run(sieve))
		return blocks_write(sieve->object, packed, sieve->low, sieve->packed_bytes);
	return move_through_scratch(sieve, packed);
}

static int read_window(const struct sieve *sieve, uint8_t *packed)
{
	if (sieve->call->request.transfer.epoch < sieve->object->record.epoch)
		return STATUS_OLD_EPOCH;
	if (is_one_run(sieve) && sieve->low % BLOCK_BYTES == 0 && sieve->high % BLOCK_BYTES == 0)
		return blocks_read(sieve->object, packed, sieve->low, sieve->packed_bytes);
	return move_through_scratch(sieve, packed);
}

int sieve_flush(struct sieve *sieve)
{
	struct payload *payload = &sieve->call->payload;
	uint8_t *packed;

	if (sieve->group_count == 0)
		return 0;
	fiber_pace();

	int error = sieve->writing ? payload_take(payload, sieve->packed_bytes, &packed)
				   : payload_reserve(payload, sieve->packed_bytes, &packed);
	if (error)
		return error;
	object_lock(sieve->object);
	if (!sieve->opened)
		error = object_open(sieve->object);
	sieve->opened = true;
	if (!error)
		error = sieve->writing ? write_window(sieve, packed) : read_window(sieve, packed);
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
		     offset >= sieve->high && offset - sieve->high < BLOCK_BYTES &&
		     offset < window_limit(sieve);

	if (joins)
		return 0;

	int error = sieve_flush(sieve);

	sieve->low = offset;
	sieve->packed_bytes = 0;
	return error;
}

static void add_group(struct sieve *sieve, struct runs group)
{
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
	bool dense = runs.count > 1 && stride - runs.bytes < BLOCK_BYTES;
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
