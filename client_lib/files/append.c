/* An append goes a strip at a time, in order. So wherever it stops, and whenever a reader looks,
 * the file has no hole before its end. */

#include "client_lib/files/locks.h"
#include "client_lib/files/size_updates.h"
#include "client_lib/inodes/writes.h"
#include "client_lib/io/transfer.h"

/* A target that refuses a write may have stored a part of it. Once the home has heard of the
 * failure, it asks the objects for the size. */
static int64_t count_after_refusal(struct open_inode *file, uint64_t start, size_t bytes,
				   int refusal)
{
	struct inode inode;
	int error = size_updates_publish(file);

	if (!error)
		error = open_inode_refresh(file, &inode);
	if (error)
		return error;
	return inode.size > start ? (int64_t)MIN(inode.size - start, bytes) : refusal;
}

static int64_t write_part(struct open_inode *file, uint64_t epoch, const uint8_t *data,
			  uint64_t bytes, uint64_t offset)
{
	struct transfer transfer;
	int64_t result = transfer_init_contiguous(&transfer, file, true, data, bytes, offset);

	transfer.epoch = &epoch;
	if (result == 0)
		result = transfer_run(&transfer);
	transfer_fini(&transfer);
	return result;
}

/* A new epoch means a truncation, or that the turn is lost. Either ends the append where it is. */
static int64_t write_in_order(struct open_inode *file, const struct inode *inode,
			      const uint8_t *data, size_t bytes)
{
	if (!range_fits(inode->size, bytes))
		return -EFBIG;
	for (size_t done = 0; done < bytes;) {
		uint64_t offset = inode->size + done;
		uint64_t part =
			MIN(striping_locate(&inode->striping, offset).run_bytes, bytes - done);
		int64_t result = write_part(file, inode->epoch, data + done, part, offset);

		if (result == -ENOSPC || result == -EFBIG)
			return count_after_refusal(file, inode->size, bytes, (int)result);
		if (result < 0)
			return result == STATUS_OLD_EPOCH && done > 0 ? (int64_t)done : result;
		done += part;
	}
	return (int64_t)bytes;
}

/* Returns STATUS_OLD_EPOCH if it has to begin again. */
static int64_t append_in_turn(struct weft_file *file, const void *data, size_t bytes,
			      uint64_t *offset)
{
	uint64_t epoch = open_inode_latest(file->inode).epoch;
	struct inode inode;
	struct lock turn;
	int64_t result = locks_begin_append(file, &turn);

	if (result)
		return result;
	result = open_inode_refresh(file->inode, &inode);
	if (result == 0 && inode.epoch != epoch)
		result = STATUS_OLD_EPOCH;
	if (result == 0) {
		*offset = inode.size;
		writes_stamp(file->inode);
		result = write_in_order(file->inode, &inode, data, bytes);
	}

	int error = locks_end_append(file->inode, turn);

	return error && (result >= 0 || result == STATUS_OLD_EPOCH) ? error : result;
}

int64_t append_write(struct weft_file *file, const void *data, size_t bytes, uint64_t *offset)
{
	int64_t result;

	do
		result = append_in_turn(file, data, bytes, offset);
	while (result == STATUS_OLD_EPOCH);
	return result;
}
