/* Replies and notices to the kernel. */
#include "fuse/mount.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "fuse/callers.h"

#include <stdlib.h>
#include <string.h>

/* The kernel starts a time-out when the caller next runs. */
#define CALLER_DELAY_US_MAX 1000000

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

bool kernel_forget_attributes(uint64_t inode)
{
	return fuse_lowlevel_notify_inval_inode(mount.session, inode, -1, 0) == 0;
}

void kernel_forget_pages(uint64_t inode, uint64_t offset, uint64_t bytes)
{
	mount.notices++;
	if (!mount.closing)
		fuse_lowlevel_notify_inval_inode(mount.session, inode, (off_t)offset, (off_t)bytes);
	mount.notices--;
}

void kernel_forget_name(uint64_t directory, const char *name)
{
	mount.notices++;
	if (!mount.closing)
		fuse_lowlevel_notify_inval_entry(mount.session, directory, name, strlen(name));
	mount.notices--;
}

void kernel_store_byte(uint64_t inode, uint64_t offset, char byte)
{
	struct fuse_bufvec data = FUSE_BUFVEC_INIT(1);

	data.buf[0].mem = &byte;
	mount.notices++;
	if (!mount.closing)
		fuse_lowlevel_notify_store(mount.session, inode, (off_t)offset, &data, 0);
	mount.notices--;
}

bool kernel_has_surely_dropped(uint64_t shown_until_us)
{
	return shown_until_us == 0 || clock_us() > shown_until_us + CALLER_DELAY_US_MAX;
}

void *mount_reallocate(void *memory, size_t bytes)
{
	memory = realloc(memory, bytes);
	if (!memory) {
		log_line("out of memory");
		abort();
	}
	return memory;
}
