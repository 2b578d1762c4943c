/* What a file handle of the kernel's stands for. Any thread. */
#pragma once

#include "fuse/spares.h"

struct handle {
	struct weft_file *file; /* NULL while it is held back */
	int loss;               /* why it could then not be made, or 0 */
	uint64_t number;
	uint32_t access;
	bool direct;               /* it bypasses the page cache */
	struct contents *contents; /* that came with its opening, or NULL */

	atomic_bool lent;                 /* it has given a ticket */
	atomic_uint_least64_t read_lease; /* under which it has read ahead */
	atomic_uint_least64_t
		announced_until_us;         /* no other mount begins to cache the file before */
	atomic_uint_least64_t end_asked_us; /* when it last wanted the lease on the end, or 0 */
};

static inline struct handle *handle_of(const struct fuse_file_info *info)
{
	return (struct handle *)(uintptr_t)info->fh;
}

/* For an open with these flags. Until it is counted in, free() ends it. */
struct handle *handle_new(int flags);

/* Once it has a number, and a file unless that is held back. */
void handle_count_in(struct handle *handle);

/* Whatever can be read can be mapped. */
static inline bool handle_may_use_pages(const struct handle *handle)
{
	return !handle->direct || (handle->access & ACCESS_READ);
}

/* Whether the mount has the lease to hold its writes back. */
bool handle_may_hold_back(const struct handle *handle);

void handle_free(struct handle *handle);
