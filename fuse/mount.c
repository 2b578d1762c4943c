/* Replies and notices to the kernel. */
#include "fuse/mount.h"

#include "fuse/callers.h"

struct mount mount;

static bool is_abandoned(void *thread_id)
{
	return caller_is_dying((pid_t)(intptr_t)thread_id);
}

void request_begin(fuse_req_t request)
{
	wait_set_abandonment(is_abandoned, (void *)(intptr_t)fuse_req_ctx(request)->pid);
}

void reply_status(fuse_req_t request, int error)
{
	/* A daemon's refusal of the key is not the user's lack of permission, and ENOSYS would make
	 * the kernel stop sending that kind of request. */
	if (error == -EACCES || error == -ENOSYS || error == -EPROTONOSUPPORT)
		error = -EIO;
	fuse_reply_err(request, -error);
}

void kernel_forget_attributes(uint64_t inode)
{
	fuse_lowlevel_notify_inval_inode(mount.session, inode, -1, 0);
}

void kernel_forget_pages(uint64_t inode, uint64_t offset, uint64_t bytes)
{
	mount.notices++;
	if (!mount.closing)
		fuse_lowlevel_notify_inval_inode(mount.session, inode, (off_t)offset, (off_t)bytes);
	mount.notices--;
}
