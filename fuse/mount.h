/* The one mount that this process serves, and what all its request handlers share. */
#pragma once

#define FUSE_USE_VERSION 35

#include <fuse_lowlevel.h>
#include <pthread.h>
#include <stdatomic.h>
#include <weft_internal.h>

struct mount {
	struct weft *client;
	const struct store *store;
	struct fuse_session *session;
	uint64_t cache_us;      /* the longest for which the kernel keeps names and attributes */
	bool maps_direct_files; /* the kernel can map a file that bypasses its page cache */
	atomic_bool is_ending;  /* it has had SIGTERM */
	atomic_bool closing;    /* from then on, pages and names are left as they are */
	atomic_uint notices;    /* that wait for the kernel's locks */
};

extern struct mount mount;

/* A handler begins with this, so that a fatal signal to its caller ends its waits. */
void request_begin(fuse_req_t request);
void request_begin_for(pid_t caller);

/* Says which of the kernel's requests this thread serves from now on. */
void request_take(uint64_t unique);

/* From here on, nothing ends this thread's waits. */
void request_leave_caller(void);

/* Between these two, a fatal signal to the caller answers its request, and the thread's waits go
 * on. The second then returns -EINTR, and any further reply is ignored. */
void request_outlast_caller(void);
int request_rejoin_caller(void);

/* Replies with a negative errno to a request that libfuse has not seen. */
void request_refuse(int error);

/* Replies with 0 or a negative errno. */
void reply_status(fuse_req_t request, int error);

/* Makes the kernel ask for an inode's attributes before it next uses them. Returns whether it has
 * the inode. */
bool kernel_forget_attributes(uint64_t inode);

/* Likewise, and writes back and drops its pages from an offset on; bytes == 0 means all. That waits
 * for reads and writes of the file, so those must not call it through the page cache. */
void kernel_forget_pages(uint64_t inode, uint64_t offset, uint64_t bytes);

/* Has the kernel drop a name. That waits for the calls which hold the directory's lock. */
void kernel_forget_name(uint64_t directory, const char *name);

/* Puts a byte into the kernel's pages, and so makes the file at least that long. */
void kernel_store_byte(uint64_t inode, uint64_t offset, char byte);

/* Whether what the kernel was told to keep until then is gone, though its caller was held up. */
bool kernel_has_surely_dropped(uint64_t shown_until_us);

/* realloc(), for what the mount cannot be right without. Aborts if there is no memory. */
void *mount_reallocate(void *memory, size_t bytes);
_Noreturn void mount_abort_for_memory(void);
