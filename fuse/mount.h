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
	uint64_t cache_us;      /* for how long names and attributes may be used without asking */
	bool maps_direct_files; /* the kernel can map a file that bypasses its page cache */
	atomic_bool is_ending;  /* it has had SIGTERM */
	atomic_bool closing;    /* from then on, pages are left as they are */
	atomic_uint notices;    /* calls of kernel_forget_pages() under way */
};

extern struct mount mount;

/* A handler begins with this, so that a fatal signal to its caller ends its waits. */
void request_begin(fuse_req_t request);

/* Replies with 0 or a negative errno. */
void reply_status(fuse_req_t request, int error);

/* Makes the kernel ask for an inode's attributes before it next uses them. */
void kernel_forget_attributes(uint64_t inode);

/* Likewise, and writes back and drops its pages from an offset on; bytes == 0 means all. That waits
 * for reads and writes of the file, so those must not call it through the page cache. */
void kernel_forget_pages(uint64_t inode, uint64_t offset, uint64_t bytes);
