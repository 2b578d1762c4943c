/* An append goes a strip at a time, in order. So wherever it stops, and whenever a reader looks,
 * the file has no hole before its end. */

#include "client_lib/files/locks.h"
#include "client_lib/files/size_updates.h"
#include "client_lib/inodes/writes.h"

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

static int64_t write_in_order(struct weft_file *file, const struct inode *inode,
			      const uint8_t *data, size_t bytes)
{
	if (!range_fits(inode->size, bytes))
		return -EFBIG;
	for (size_t done = 0; done < bytes;) {
		uint64_t offset = inode->size + done;
		uint64_t part =
			MIN(striping_locate(&inode->striping, offset).run_bytes, bytes - done);
		int64_t result = weft_write(file, data + done, part, offset);

		if (result == -ENOSPC || result == -EFBIG)
			return count_after_refusal(file->inode, inode->size, bytes, (int)result);
		if (result < 0)
			return result;
		done += part;
	}
	return (int64_t)bytes;
}

int64_t append_write(struct weft_file *file, const void *data, size_t bytes, uint64_t *offset)
{
	struct inode inode;
	struct lock turn;
	int64_t result = locks_begin_append(file, &turn);

	if (result)
		return result;
	result = open_inode_refresh(file->inode, &inode);
	if (result == 0) {
		*offset = inode.size;
		result = write_in_order(file, &inode, data, bytes);
	}

	int error = locks_end_append(file->inode, turn);

	return result >= 0 && error ? error : result;
}
