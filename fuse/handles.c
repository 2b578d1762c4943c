/* A handle's life, and whether it uses the page cache. */
#include "fuse/handles.h"

#include "common/base/failure.h"
#include "common/base/log.h"
#include "common/store/unflushed.h"
#include "fuse/held.h"
#include "fuse/polls.h"

#include <stdlib.h>

#define STREAM_BYTES_MIN (64 * MIB) /* smaller files are likelier to be read again */

static void count_uses(const struct handle *handle, int change)
{
	nodes_count_use(handle->number, USE_OPEN, change);
	if (handle_may_use_pages(handle))
		nodes_count_use(handle->number, USE_CACHED, change);
	if (handle->access == (ACCESS_READ | ACCESS_WRITE))
		nodes_count_use(handle->number, USE_MAPPABLE, change);
}

/* With the access mode 3, a descriptor is good for ioctl(2) alone. Appends must bypass the page
 * cache, or the kernel would split them. */
struct handle *handle_new(int flags)
{
	struct handle *handle = mount_reallocate(NULL, sizeof(*handle));
	uint32_t access = access_of_flags(flags);

	*handle = (struct handle){.access = access ? access : ACCESS_READ,
				  .direct = (access & ACCESS_WRITE) && (flags & O_APPEND)};
	return handle;
}

/* Bypassing the page cache is several times faster for a stream. It must not stand in the way of a
 * map: a file that is open only for writing cannot have one, and recent kernels allow it anyway. */
static bool is_stream(const struct handle *handle)
{
	uint64_t size = handle->file ? open_inode_latest(file_inode(handle->file)).size : 0;

	if (handle->access == ACCESS_WRITE)
		return nodes_count_use(handle->number, USE_CACHED, 0) == 0;
	return mount.maps_direct_files &&
	       (size >= STREAM_BYTES_MIN || (size == 0 && (handle->access & ACCESS_WRITE)));
}

void handle_count_in(struct handle *handle)
{
	handle->direct |= is_stream(handle);
	count_uses(handle, 1);
	if (handle->access & ACCESS_WRITE)
		unflushed_count_writers(1);
}

bool handle_may_hold_back(const struct handle *handle)
{
	return polls_trust_us(handle->number, open_inode_write_lease(file_inode(handle->file))) > 0;
}

void handle_free(struct handle *handle)
{
	/* No caller waits for this, so none can abandon it. */
	request_leave_caller();
	while (held_deliver(handle->number, HELD_ANY, DELIVERY_AT_CLOSE) != 0)
		continue;

	struct open_inode *inode = file_inode(handle->file);

	count_uses(handle, -1);
	open_inode_hold(inode);

	/* Such as pages that a map wrote back after the last close(2). A ticket ends here. */
	int error = !handle->lent && spares_keep((struct spare_file){handle->file})
			    ? 0
			    : file_close(handle->file);

	if (error)
		log_line("writes to inode %ju may be lost: %s", (uintmax_t)handle->number,
			 failure_text(error));
	if (handle->access & ACCESS_WRITE) {
		struct inode view = open_inode_view(inode);

		nodes_update(&view);
		unflushed_count_writers(-1);
	}
	open_inode_put(inode);
	free(handle->contents);
	free(handle);
}
