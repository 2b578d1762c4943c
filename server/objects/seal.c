/* The life of a seal. Appending needs no sync, since it leaves sealed bytes alone. Overwriting them
 * first unseals their zones durably; an object has 64, so that takes a few syncs in all. */
#include "server/objects/seal.h"

#include "common/base/clock.h"
#include "server/loop/io.h"
#include "server/objects/blocks.h"
#include "server/objects/checksums.h"
#include "server/objects/disk_faults.h"
#include "server/objects/files.h"

#include "server/runtime/descriptors.h"
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define ZONES 64
#define ZONE_SHIFT_MIN 16

struct backlog unsealed_objects = {.table = TABLE_UNSEALED};

void object_queue_for_sealing(struct object *object)
{
	if (!object->queued)
		backlog_add(&unsealed_objects, object->inode);
	object->queued = true;
}

static bool zone_is_unsealed(const struct object_record *record, uint64_t zone)
{
	return zone < ZONES && (record->unsealed_zones >> zone & 1);
}

/* Takes the checksums of [start, end) from the file. Where that has lost sealed bytes, the old ones
 * stay, to show the damage. */
static int recover_range(struct object *object, uint64_t start, uint64_t end, uint64_t file_size)
{
	if (file_size < object->record.sealed_length)
		end = MIN(end, round_down(file_size, BLOCK_BYTES));
	if (start >= end)
		return 0;
	checksums_clear(object, start / BLOCK_BYTES,
			end == UINT64_MAX ? ALL_BLOCKS : end / BLOCK_BYTES);
	return blocks_recompute(object, start, MIN(end, file_size));
}

/* Appends may have gone on in the last sealed block, but its sealed part must not have changed. */
static void recover_tail(struct object *object)
{
	const struct object_record *record = &object->record;
	uint64_t start = round_down(record->sealed_length, BLOCK_BYTES);
	size_t sealed_bytes = record->sealed_length - start;
	uint8_t block[BLOCK_BYTES];

	if (sealed_bytes == 0)
		return;
	if (blocks_load(object, block, start, BLOCK_BYTES) != 0) {
		blocks_condemn(object, start, start + BLOCK_BYTES);
		return;
	}

	uint32_t checksum = checksum_of(block);
	bool overwritten =
		zone_is_unsealed(record, start >> record->zone_shift) && !record->damaged;

	memset(block + sealed_bytes, 0, BLOCK_BYTES - sealed_bytes);
	if (!overwritten && checksum_of(block) != record->tail_checksum)
		checksum = ~checksum;
	checksum_set(object, start / BLOCK_BYTES, checksum);
}

/* The record stays an earlier run's until the end, so a crash on the way just starts this again. */
static int recover(struct object *object, uint64_t file_size)
{
	struct object_record *record = &object->record;
	uint64_t sealed_end = round_up(record->sealed_length, BLOCK_BYTES);
	int error = 0;

	record->length = MAX(record->sealed_length, file_size);
	if (file_size < record->sealed_length)
		checksums_clear(object, sealed_end / BLOCK_BYTES, ALL_BLOCKS);
	else
		error = recover_range(object, sealed_end, UINT64_MAX, file_size);
	for (uint64_t zone = 0; zone < ZONES && !error; zone++)
		if (zone_is_unsealed(record, zone))
			error = recover_range(object, zone << record->zone_shift,
					      MIN((zone + 1) << record->zone_shift, sealed_end),
					      file_size);
	if (error)
		return error;
	recover_tail(object);
	crash_point("recover-object");
	record->run = this_daemon.run;
	record->changed_us = 0;
	record->stamp = STAMP_UNKNOWN;
	object_save(object);
	return 0;
}

static void mark_unsealed(struct object *object)
{
	struct object_record *record = &object->record;
	uint64_t length = record->length;

	record->unsealed = true;
	record->tail_checksum = checksum_of_tail(object);
	record->zone_shift = ZONE_SHIFT_MIN;
	while (length >> record->zone_shift >= ZONES)
		record->zone_shift++;
	record->run = this_daemon.run;
	object_queue_for_sealing(object);
}

int object_open(struct object *object)
{
	struct object_record *record = &object->record;
	uint64_t file_size;
	int error = object_file_open(object, false, &file_size);

	if (error)
		return error;

	/* A power cut may take the record of an append, and leave its data. */
	if (!record->unsealed && file_size > record->length) {
		mark_unsealed(object);
		record->run = 0;
		object_save(object);
	}

	bool crashed = object_needs_recovery(object);

	if (file_size < (crashed ? record->sealed_length : record->length) && !record->damaged) {
		log_line("the file of object %016" PRIx64 " is missing or too short",
			 object->inode);
		record->damaged = object->dirty = true;
	}
	return crashed ? recover(object, file_size) : 0;
}

/* The zones that hold [start, end), and as many after them as are unsealed already: a writer who
 * goes on overwriting should not wait for a sync in every zone. */
static uint64_t zones_to_unseal(const struct object_record *record, uint64_t start, uint64_t end)
{
	if (record->damaged || start >= MIN(end, record->sealed_length))
		return 0;

	uint64_t first = start >> record->zone_shift;
	uint64_t last = (MIN(end, record->sealed_length) - 1) >> record->zone_shift;
	uint64_t needed = UINT64_MAX << first & UINT64_MAX >> (ZONES - 1 - last);

	if ((needed & ~record->unsealed_zones) == 0)
		return 0;
	last = MIN(last + (uint64_t)__builtin_popcountll(record->unsealed_zones), ZONES - 1);
	return UINT64_MAX << first & UINT64_MAX >> (ZONES - 1 - last);
}

int object_unseal(struct object *object, uint64_t start, uint64_t end)
{
	struct object_record *record = &object->record;
	bool was_sealed = !record->unsealed;
	uint64_t file_size;
	int error = object->fd < 0 ? object_file_open(object, true, &file_size) : 0;

	if (error)
		return error;
	if (was_sealed)
		mark_unsealed(object);

	uint64_t zones = zones_to_unseal(record, start, end);

	record->unsealed_zones |= zones;
	if (was_sealed || zones)
		object_save(object);
	if (zones) {
		db_sync_own();
		crash_point("object-unsealed");
	}
	/* Strictly later, so that a sync can tell whether it was overtaken. */
	record->changed_us = MAX(clock_us(), record->changed_us + 1);
	object->dirty = true;
	return 0;
}

static int sync_data(struct object *object)
{
	bool is_new = object->record.sealed_length == 0 || object->record.damaged;

	if (object->fd < 0)
		return 0;

	/* Without the lock, another fiber may close the object's own descriptor. */
	int fd = fcntl(object->fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return -errno;

	int error = io_sync_data(fd);
	close(fd);
	if (!error && is_new)
		error = object_file_sync_name(object->inode);
	if (error) {
		log_line("cannot sync object %016" PRIx64 ": %s", object->inode, strerror(-error));
		disk_faults_note_failed_sync(error);
	}
	return error;
}

int object_sync_data(struct object *object)
{
	static struct gate syncs;

	gate_enter(&syncs, descriptors.syncs);

	int error = sync_data(object);

	gate_leave(&syncs);
	return error;
}

void object_seal(struct object *object)
{
	struct object_record *record = &object->record;

	crash_point("object-synced");
	*record = (struct object_record){.epoch = record->epoch,
					 .length = record->length,
					 .damaged = record->damaged && record->length > 0,
					 .lost_length = record->lost_length,
					 .striping = record->striping,
					 .stamp = record->stamp,
					 .allocated_bytes = record->allocated_bytes,
					 .sealed_length = record->length};
	object_file_measure(object);
	object_save(object);
}

int object_sync(struct object *object)
{
	const struct object_record *record = &object->record;

	object_lock(object);

	int error = object_open(object);
	struct object_record before = *record;

	object_unlock(object);
	if (error || !before.unsealed)
		return error;
	error = object_sync_data(object);
	object_lock(object);
	if (!error && record->unsealed && record->changed_us == before.changed_us)
		object_seal(object);
	object_unlock(object);
	return error;
}
