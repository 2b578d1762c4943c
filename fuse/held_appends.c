/* The library's view of the inode shows what is held back. */
#include "fuse/held_appends.h"

#include "common/base/clock.h"
#include "fuse/held.h"

#include <stdlib.h>

#define HOLD_US 200000

static void deliver(struct held *held, enum delivery_reason reason)
{
	struct open_inode *file = file_inode(held->handle->file);
	int64_t result = 0;

	(void)reason;
	for (size_t done = 0; done < held->bytes && result >= 0; done += (size_t)result)
		result = append_write(held->handle->file, held->data + done, held->bytes - done,
				      &(uint64_t){0});
	if (result < 0)
		writes_note_failure(file, (int)result);
	open_inode_expect_end(file, 0);
}

/* Gives what the bytes fit into, locked, or NULL. The kernel sends a file's appends one at a time.
 */
static int find_room(struct handle *handle, size_t bytes, struct held **held)
{
	int error = held_lock(handle->number, held);

	if (*held && (*held)->bytes + bytes <= SMALL_FILE_BYTES_MAX)
		return 0;
	if (*held)
		error = held_deliver_locked(*held, DELIVERY_FOR_WRITE);
	*held = NULL;
	if (error)
		return error;

	struct held *new = mount_reallocate(NULL, sizeof(*new));

	*new = (struct held){HELD_APPENDS, handle->number, .handle = handle,
			     .due_us = clock_us() + HOLD_US, .deliver = deliver};
	*held = held_add(new) ? new : NULL;
	return 0;
}

/* A recall clears the lease and then delivers, so either it or this sees the append. */
int held_appends_add(struct handle *handle, struct blob data, uint64_t *offset)
{
	struct open_inode *file = file_inode(handle->file);
	struct held *held;
	int error = find_room(handle, data.bytes, &held);

	if (!held)
		return error;

	struct inode view = open_inode_view(file);

	if (!nodes_may_hold_appends(file) || (view.mode & (S_ISUID | S_ISGID)) ||
	    !range_fits(view.size, data.bytes)) {
		if (held->bytes > 0)
			return held_deliver_locked(held, DELIVERY_FOR_WRITE);
		held_discard(held);
		return 0;
	}
	*offset = view.size;
	held_store(held, data.data, data.bytes, held->bytes);
	open_inode_expect_end(file, view.size + data.bytes);
	held_unlock(held);
	return 1;
}
