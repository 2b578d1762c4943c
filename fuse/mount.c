/* Replies and notices to the kernel. */
#include "fuse/mount.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "fuse/callers.h"

#include <linux/fuse.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The kernel starts a time-out when the caller next runs. */
#define CALLER_DELAY_US_MAX 1000000

struct mount mount;

static __thread struct {
	uint64_t unique; /* 0 on a thread that does not read the kernel's requests */
	pid_t caller;    /* 0 if none waits */
	bool outlasts_caller, is_answered;
} current;

void request_take(uint64_t unique)
{
	current.unique = unique;
	current.is_answered = false;
}

void request_refuse(int error)
{
	struct fuse_out_header reply = {sizeof(reply), error, current.unique};

	current.is_answered = true;
	(void)!write(fuse_session_fd(mount.session), &reply, sizeof(reply));
}

static bool is_abandoned(void *unused)
{
	bool is_dying = current.caller && !current.is_answered && caller_is_dying(current.caller);

	(void)unused;
	if (is_dying && current.outlasts_caller)
		request_refuse(-EINTR);
	return is_dying && !current.outlasts_caller;
}

void request_begin_for(pid_t caller)
{
	current.caller = caller;
	wait_set_abandonment(is_abandoned, NULL);
}

void request_begin(fuse_req_t request)
{
	request_begin_for(fuse_req_ctx(request)->pid);
}

void request_leave_caller(void)
{
	request_take(0);
	current.caller = 0;
	wait_set_abandonment(NULL, NULL);
}

void request_outlast_caller(void)
{
	current.outlasts_caller = true;
}

int request_rejoin_caller(void)
{
	current.outlasts_caller = false;
	return current.is_answered ? -EINTR : 0;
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

void mount_abort_for_memory(void)
{
	log_line("out of memory");
	abort();
}

void *mount_reallocate(void *memory, size_t bytes)
{
	memory = realloc(memory, bytes);
	if (!memory)
		mount_abort_for_memory();
	return memory;
}
