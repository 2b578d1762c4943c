/* Checked I/O on object files. */
#include "server/objects/blocks.h"

#include "server/db/space.h"
#include "server/loop/io.h"
#include "server/objects/checksums.h"
#include "server/objects/disk_faults.h"
#include "server/objects/mending.h"
#include "server/objects/write_back.h"
#include "server/shipping/feeds.h"

#include <inttypes.h>
#include <unistd.h>

#define SCRATCHES_MAX 16

static struct gate scratch_gate;
static uint8_t *free_scratches[SCRATCHES_MAX];
static unsigned free_count;

uint8_t *scratch_take(void)
{
	gate_enter(&scratch_gate, SCRATCHES_MAX);
	return free_count > 0 ? free_scratches[--free_count] : allocate_buffer(SCRATCH_BYTES);
}

void scratch_give(uint8_t *scratch)
{
	free_scratches[free_count++] = scratch;
	gate_leave(&scratch_gate);
}

int blocks_load(struct object *object, uint8_t *blocks, uint64_t offset, size_t bytes)
{
	uint64_t length = object->fd < 0 ? 0 : object->record.length;
	int64_t got = 0;

	if (offset < length)
		got = io_read(object->fd, blocks, MIN(bytes, length - offset), offset);
	if (got < 0) {
		log_line("cannot read object %016" PRIx64 ": %s", object->inode,
			 strerror((int)-got));
		return -EIO;
	}
	memset(blocks + got, 0, bytes - (size_t)got);
	return 0;
}

/* Reading a hole would fill the page cache with zeros. The checksum only says where to look. */
static bool is_hole(struct object *object, uint64_t offset, size_t bytes)
{
	if (object->fd < 0 || offset >= object->record.length ||
	    checksum_get(object, offset / BLOCK_BYTES) != 0)
		return false;

	off_t data = lseek(object->fd, (off_t)offset, SEEK_DATA);

	return data >= 0 && (uint64_t)data >= offset + bytes;
}

uint64_t blocks_next_stored(struct object *object, uint64_t offset)
{
	off_t data = object->fd < 0 ? -1 : lseek(object->fd, (off_t)offset, SEEK_DATA);
	uint64_t next = object->record.length;

	if (data >= 0)
		next = MIN(next, round_down((uint64_t)data, BLOCK_BYTES));
	else if (object->fd >= 0 && errno != ENXIO)
		next = offset;
	return next > offset ? checksums_next_stored(object, offset, next) : offset;
}

/* What a client can change is no evidence, so it goes through a buffer of its own. */
bool blocks_read_sound(struct object *object, uint8_t *block, uint64_t offset)
{
	uint32_t checksum = checksum_get(object, offset / BLOCK_BYTES);
	uint8_t own[BLOCK_BYTES];

	if ((blocks_load(object, own, offset, BLOCK_BYTES) != 0 || checksum_of(own) != checksum) &&
	    !mending_fetch(object, own, offset))
		return false;
	memcpy(block, own, BLOCK_BYTES);
	return true;
}

int blocks_read(struct object *object, uint8_t *blocks, uint64_t offset, size_t bytes)
{
	int error = 0;

	if (is_hole(object, offset, bytes))
		memset(blocks, 0, bytes);
	else
		error = blocks_load(object, blocks, offset, bytes);
	if (error && !feeds)
		return error;
	if (error)
		memset(blocks, 0, bytes);
	for (uint64_t at = offset; at < MIN(offset + bytes, object->record.length);
	     at += BLOCK_BYTES) {
		uint8_t *block = blocks + (at - offset);

		if ((!error && checksum_of(block) == checksum_get(object, at / BLOCK_BYTES)) ||
		    blocks_read_sound(object, block, at))
			continue;
		log_line("object %016" PRIx64 " is damaged at byte %" PRIu64
			 "; fsck.weft --scrub names the file",
			 object->inode, at);
		this_daemon.counters.checksum_errors++;
		object->dirty |= !object->record.damaged;
		object->record.damaged = true;
		return -EIO;
	}
	return 0;
}

static void set_checksums(struct object *object, const uint8_t *blocks, uint64_t start,
			  uint64_t end)
{
	for (uint64_t at = start; at < end; at += BLOCK_BYTES)
		checksum_set(object, at / BLOCK_BYTES, checksum_of(blocks + (at - start)));
}

void blocks_condemn(struct object *object, uint64_t start, uint64_t end)
{
	object->record.damaged = true;
	for (uint64_t at = start; at < end; at += BLOCK_BYTES)
		checksum_set(object, at / BLOCK_BYTES, CHECKSUM_LOST);
}

static int recompute(struct object *object, uint64_t start, uint64_t end, uint8_t *blocks,
		     size_t capacity)
{
	start = round_down(start, BLOCK_BYTES);
	while (start < end) {
		off_t data = lseek(object->fd, (off_t)start, SEEK_DATA);

		if (data < 0)
			return errno == ENXIO ? 0 : -errno;
		start = round_down((uint64_t)data, BLOCK_BYTES);
		if (start >= end)
			break;

		size_t bytes = MIN(round_up(end, BLOCK_BYTES) - start, capacity);

		if (blocks_load(object, blocks, start, bytes) == 0)
			set_checksums(object, blocks, start, start + bytes);
		else
			blocks_condemn(object, start, MIN(start + bytes, object->record.length));
		start += bytes;
		fiber_pace();
	}
	return 0;
}

int blocks_recompute(struct object *object, uint64_t start, uint64_t end)
{
	if (object->fd < 0)
		return 0;

	uint8_t *scratch = scratch_take();
	int error = recompute(object, start, end, scratch, SCRATCH_BYTES);

	scratch_give(scratch);
	return error;
}

static int write_some(int fd, const uint8_t *data, uint64_t offset, size_t bytes, size_t *done)
{
	for (*done = 0; *done < bytes;) {
		int64_t written = io_write(fd, data + *done, bytes - *done, offset + *done);

		if (written == -ENOSPC || written == -EDQUOT)
			return space_refuse(strerror((int)-written));
		if (written < 0)
			return disk_faults_check((int)written);
		*done += (size_t)written;
	}
	return 0;
}

/* On success the caller sets the checksums. On failure they are those of what was written. */
static int write_blocks(struct object *object, const uint8_t *data, uint64_t offset, size_t bytes)
{
	uint8_t block[BLOCK_BYTES];
	size_t done;
	int error = write_some(object->fd, data, offset, bytes, &done);

	if (done == 0)
		return error;
	object->record.length = MAX(object->record.length, offset + done);
	object->dirty = true;
	write_back_note_write(object, offset, offset + done);
	if (error && recompute(object, offset, offset + done, block, sizeof(block)) != 0)
		return -EIO;
	return error;
}

int blocks_write_back(struct object *object, const uint8_t *data, uint64_t offset, size_t bytes)
{
	int error = write_blocks(object, data, offset, bytes);

	if (!error)
		set_checksums(object, data - offset % BLOCK_BYTES, round_down(offset, BLOCK_BYTES),
			      offset + bytes);
	return error;
}

/* The checksum that a block will have once bytes [from, to) of it are replaced. */
static int checksum_after(struct object *object, uint64_t from, uint64_t to, const uint8_t *data,
			  uint32_t *checksum)
{
	uint64_t start = round_down(from, BLOCK_BYTES);
	uint8_t block[BLOCK_BYTES];
	int error = 0;

	if (from > start || to < object->record.length)
		error = blocks_read(object, block, start, BLOCK_BYTES);
	else
		memset(block, 0, BLOCK_BYTES);
	memcpy(block + (from - start), data, to - from);
	*checksum = checksum_of(block);
	return error;
}

int blocks_write(struct object *object, const uint8_t *data, uint64_t offset, size_t bytes)
{
	uint64_t end = offset + bytes;
	uint64_t whole_start = MIN(round_up(offset, BLOCK_BYTES), end);
	uint64_t whole_end = MAX(round_down(end, BLOCK_BYTES), whole_start);
	uint32_t head = 0, tail = 0;
	int error = 0;

	if (offset < whole_start)
		error = checksum_after(object, offset, whole_start, data, &head);
	if (whole_end < end && !error)
		error = checksum_after(object, whole_end, end, data + (whole_end - offset), &tail);
	if (!error)
		error = write_blocks(object, data, offset, bytes);
	if (error)
		return error;
	if (offset < whole_start)
		checksum_set(object, offset / BLOCK_BYTES, head);
	set_checksums(object, data + (whole_start - offset), whole_start, whole_end);
	if (whole_end < end)
		checksum_set(object, whole_end / BLOCK_BYTES, tail);
	return 0;
}
