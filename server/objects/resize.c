/* Truncating, punching, preallocating and dropping. */
#include "server/objects/resize.h"

#include "server/db/space.h"
#include "server/loop/workers.h"
#include "server/objects/blocks.h"
#include "server/objects/checksums.h"
#include "server/objects/disk_faults.h"
#include "server/objects/files.h"
#include "server/objects/outgoing.h"
#include "server/objects/queries.h"
#include "server/objects/seal.h"
#include "server/objects/write_back.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

struct file_range {
	int fd;
	uint64_t start, end;
};

static const uint8_t zeros[BLOCK_BYTES];

static int set_file_length(void *argument)
{
	const struct file_range *range = argument;

	return ftruncate(range->fd, (off_t)range->start) == 0 ? 0 : -errno;
}

static int change_allocation(const struct file_range *range, int mode)
{
	int result = fallocate(range->fd, mode | FALLOC_FL_KEEP_SIZE, (off_t)range->start,
			       (off_t)(range->end - range->start));

	return result == 0 ? 0 : -errno;
}

/* NFS sets nothing aside past a file's end. That the room is there now must then do. */
static int fill_file(void *range)
{
	int error = change_allocation(range, 0);

	return error == -EOPNOTSUPP ? 0 : error;
}

/* Writes only over blocks that hold something else, so that holes stay holes. */
static int zero_file(const struct file_range *range)
{
	uint8_t block[BLOCK_BYTES];

	for (off_t offset = (off_t)range->start;; offset += BLOCK_BYTES) {
		offset = lseek(range->fd, offset, SEEK_DATA);
		if (offset < 0)
			return errno == ENXIO ? 0 : -errno;
		offset = (off_t)round_down((uint64_t)offset, BLOCK_BYTES);
		if ((uint64_t)offset >= range->end)
			return 0;

		ssize_t bytes = pread(range->fd, block, BLOCK_BYTES, offset);

		if (bytes < 0)
			return -errno;
		if (memcmp(block, zeros, (size_t)bytes) == 0)
			continue;

		ssize_t written = pwrite(range->fd, zeros, (size_t)bytes, offset);

		if (written != bytes)
			return written < 0 ? -errno : -ENOSPC;
	}
}

/* The range is of whole blocks. NFS has holes to punch only from version 4.2 on. */
static int punch_file(void *range)
{
	int error = change_allocation(range, FALLOC_FL_PUNCH_HOLE);

	return error == -EOPNOTSUPP ? zero_file(range) : error;
}

static int change_file(const struct object *object, int (*change)(void *range), uint64_t start,
		       uint64_t end)
{
	return disk_faults_check(worker_run(change, &(struct file_range){object->fd, start, end}));
}

/* The checksum of the block in which an object will end. A damaged block stays so. */
static uint32_t checksum_of_last_block(struct object *object, uint64_t length)
{
	uint64_t start = round_down(length, BLOCK_BYTES);
	uint8_t block[BLOCK_BYTES] = {0};

	if (start == length)
		return 0;

	bool sound = blocks_read(object, block, start, BLOCK_BYTES) == 0;

	memset(block + (length - start), 0, BLOCK_BYTES - (length - start));
	return sound ? checksum_of(block) : ~checksum_of(block);
}

/* A crash on the way leaves the old epoch, so the coordinator's next try starts this again. */
static int cut(struct object *object, uint64_t length)
{
	struct object_record *record = &object->record;
	uint32_t last_checksum = checksum_of_last_block(object, length);
	int error = object_unseal(object, 0, 0);

	if (error)
		return error;
	if (length < record->sealed_length) {
		record->sealed_length = length;
		record->tail_checksum = last_checksum;
		object_save(object);
		db_sync_own();
		crash_point("truncate-unsealed");
	}
	error = change_file(object, set_file_length, length, 0);
	if (error)
		return error;
	crash_point("truncate-cut");
	checksums_clear(object, round_up(length, BLOCK_BYTES) / BLOCK_BYTES, ALL_BLOCKS);
	if (length % BLOCK_BYTES)
		checksum_set(object, length / BLOCK_BYTES, last_checksum);
	record->length = length;
	error = object_sync_data(object);
	if (!error)
		object_seal(object);
	return error;
}

int object_set_length(struct object *object, uint64_t length)
{
	if (length <= object->record.length)
		return length < object->record.length ? cut(object, length) : 0;

	int error = object_unseal(object, 0, 0);

	if (!error)
		error = change_file(object, set_file_length, length, 0);
	if (!error)
		object->record.length = length;
	return error;
}

/* ext4 punches and cuts nothing past a file's end, so space that was set aside there would stay. */
static int lengthen(struct object *object, uint64_t length)
{
	if (length <= object->record.length || object_file_measure(object) == 0)
		return 0;

	int error = object_set_length(object, length);

	/* Nothing can have been set aside that far out. */
	return error == -EFBIG ? 0 : error;
}

/* Frees what was set aside past the new end of an object that holds nothing there. */
static int trim(struct object *object, uint64_t length)
{
	int error = lengthen(object, length);

	if (error || object->fd < 0 || object->record.length != length || object->record.damaged)
		return error;
	return change_file(object, set_file_length, length, 0);
}

int object_cut_to_epoch(struct object *object, uint64_t epoch, uint64_t length)
{
	struct object_record *record = &object->record;

	if (record->epoch >= epoch)
		return 0;

	/* An earlier try may have cut the file without syncing it, which leaves it unsealed. */
	int error = object_open(object);
	bool shrinks = length < record->length || (length == record->length && record->unsealed);
	uint64_t stamp = record->stamp;

	record->stamp = STAMP_UNKNOWN; /* a cut is sealed before it is shipped */
	/* The record that is about to be made would adopt what a power cut left without one. */
	if (!error && !object->exists && object->fd < 0)
		error = object_files_remove(&(struct inode_range){object->inode, 1}, 1);
	if (!error && (shrinks || (length == 0 && object->fd >= 0)))
		error = cut(object, length);
	else if (!error && length != CUT_NOTHING)
		error = trim(object, length);
	if (error)
		return error;
	record->epoch = epoch;
	record->stamp = stamp;
	outgoing_change(object, (struct record){RECORD_TRUNCATE, .epoch = epoch, .length = length,
						.end = record->length});
	object_file_measure(object);
	object_save(object);
	return 0;
}

int object_truncate(uint64_t inode, uint64_t epoch, uint64_t length)
{
	struct object *object = object_get(inode);

	object_lock(object);

	int error = object_cut_to_epoch(object, epoch, length);

	object_unlock(object);
	object_put(object);
	if (error)
		log_line("cannot truncate object %016" PRIx64 ": %s", inode, strerror(-error));
	else
		db_sync_own();
	return error;
}

static int write_zeros(struct object *object, uint64_t start, uint64_t end)
{
	end = MIN(end, object->record.length);
	return start < end ? blocks_write(object, zeros, start, end - start) : 0;
}

static int punch(struct object *object, uint64_t start, uint64_t end)
{
	uint64_t whole_start = MIN(round_up(start, BLOCK_BYTES), end);
	uint64_t whole_end = MAX(round_down(end, BLOCK_BYTES), whole_start);

	if (!object->exists)
		return 0;

	int error = object_unseal(object, start, end);
	if (!error && whole_start < whole_end) {
		error = change_file(object, punch_file, whole_start, whole_end);
		crash_point("punch-made");
		if (!error)
			checksums_clear(object, whole_start / BLOCK_BYTES, whole_end / BLOCK_BYTES);
	}
	if (!error)
		error = write_zeros(object, start, whole_start);
	return error ? error : write_zeros(object, whole_end, end);
}

static int preallocate(struct object *object, uint64_t start, uint64_t end)
{
	uint64_t allocated = object_file_measure(object);
	uint64_t surely_there = allocated >= object->record.length ? object->record.length : 0;
	int error = space_for_data(end - MIN(MAX(start, surely_there), end));

	if (!error)
		error = object_unseal(object, 0, 0);
	return error ? error : change_file(object, fill_file, start, end);
}

int object_allocate(struct object *object, const struct allocate_request *request)
{
	uint64_t start = request->extent.object_offset, end = start + request->extent.bytes;
	int error = request->punch ? lengthen(object, MIN(request->length, end)) : 0;

	if (!error && start < end)
		error = request->punch ? punch(object, start, end)
				       : preallocate(object, start, end);
	if (!error)
		outgoing_change(object,
				(struct record){RECORD_ALLOCATE, .length = object->record.length,
						.start = start, .end = end,
						.flag = request->punch});
	else if (request->punch)
		outgoing_range(object, start, end);
	return error;
}

static int allocate_locked(struct call *call, struct object *object)
{
	int error = object_check_writer(call, object, call->request.allocate.epoch);

	if (!error)
		error = object_allocate(object, &call->request.allocate);
	object_describe(object, &call->reply.object);
	return error;
}

int handle_allocate(struct call *call)
{
	return object_serve(call, allocate_locked);
}

static void forget(uint64_t inode)
{
	struct object *object = object_get(inode);

	object_lock(object);
	write_back_note_end(object, false);
	checksums_clear(object, 0, ALL_BLOCKS);
	object_forget(object);
	object_unlock(object);
	object_put(object);
	fiber_pace();
}

/* The first inode in [first, end) that has an object here, or end. */
static uint64_t next_object(uint64_t first, uint64_t end)
{
	struct scan scan;

	scan_init(&scan, key_of(TABLE_OBJECTS, first), key_of(TABLE_OBJECTS, end));

	uint64_t inode = scan_next(&scan) ? scan.numbers[0] : end;

	scan_fini(&scan);
	return inode;
}

static void forget_range(struct inode_range range)
{
	uint64_t end = range.first + range.count;

	if (range.count == 1)
		forget(range.first);
	else
		for (uint64_t inode = range.first; (inode = next_object(inode, end)) < end; inode++)
			forget(inode);
}

static int by_first(const void *a, const void *b)
{
	const struct inode_range *left = a, *right = b;

	return (left->first > right->first) - (left->first < right->first);
}

int objects_drop(const struct inode_range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++)
		forget_range(ranges[i]);
	crash_point("reap-forgotten");
	db_sync_own(); /* a record without its file would look like damage */
	return object_files_remove(ranges, count);
}

static unsigned drops_under_way;

bool objects_are_being_dropped(void)
{
	return drops_under_way > 0;
}

/* A crash on the way leaves part of the objects, and their home asks again. */
int handle_drop_objects(struct call *call)
{
	struct inode_range *ranges = allocate(BATCH_ITEMS_MAX * sizeof(*ranges));
	struct codec numbers;
	size_t count = 0;

	codec_init_decoder(&numbers, call->request.batch.numbers);
	for (; codec_has_more(&numbers) && count < BATCH_ITEMS_MAX; count++) {
		codec_u64(&numbers, &ranges[count].first);
		codec_u64(&numbers, &ranges[count].count);
		codec_require(&numbers,
			      ranges[count].count > 0 && ranges[count].count <= UINT32_MAX &&
				      range_fits(ranges[count].first, ranges[count].count));
	}

	int error = numbers.error || codec_has_more(&numbers) ? -EINVAL : 0;
	drops_under_way++;
	if (!error) {
		qsort(ranges, count, sizeof(*ranges), by_first);
		error = objects_drop(ranges, count);
	}
	if (!error && !call->is_from_copy) {
		pause_point("drop-done-here");
		feeds_pass_on(call->request);
	}
	drops_under_way--;
	free(ranges);
	return error;
}
