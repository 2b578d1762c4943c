/* One side of a copy: the local file systems, or a store through libweft. Calls return a count or a
 * negative errno, like the library's of the same names, and are safe on any thread. */
#pragma once

#include "layout/base.h"

#include <limits.h>
#include <weft.h>

struct file_info {
	struct weft_stat stat;
	uint64_t disk; /* with the inode number, tells one file of a volume from another */
	bool may_have_xattrs;
	bool is_being_written; /* only a store can tell */
};

static inline bool times_are_equal(struct weft_time a, struct weft_time b)
{
	return a.seconds == b.seconds && a.nanoseconds == b.nanoseconds;
}

union handle {
	int fd;
	struct weft_file *file;
};

/* file_info is NULL if the listing did not bring it. */
typedef int visit_entry(void *context, const char *name, const struct file_info *file_info);

/* client is NULL for the local volume. */
struct volume_calls {
	int (*stat)(struct weft *client, const char *path, unsigned flags,
		    struct file_info *file_info);
	int (*list)(struct weft *client, const char *path, visit_entry *visit, void *context);
	int (*readlink)(struct weft *client, const char *path, char *buffer, size_t capacity);
	int (*set_stat)(struct weft *client, const char *path, unsigned flags, unsigned fields,
			const struct weft_stat *values);
	int (*mkdir)(struct weft *client, const char *path, uint32_t mode);
	int (*mknod)(struct weft *client, const char *path, uint32_t mode, uint64_t device);
	int (*symlink)(struct weft *client, const char *destination, const char *path);
	int (*link)(struct weft *client, const char *existing, const char *path);
	int (*rename)(struct weft *client, const char *from, const char *to, unsigned flags);
	int (*unlink)(struct weft *client, const char *path);
	int (*sync_directory)(struct weft *client, const char *path);

	/* None of the rest follows a last symbolic link. */
	int (*list_xattrs)(struct weft *client, const char *path, char *names, size_t capacity);
	int (*get_xattr)(struct weft *client, const char *path, const char *name, void *value,
			 size_t capacity);
	int (*set_xattr)(struct weft *client, const char *path, const char *name, const void *value,
			 size_t bytes);
	/* Those of INODE_ACLS that are named, if it has them. */
	int (*remove_acls)(struct weft *client, const char *path, uint32_t flags);

	/* A new file to write, an existing one to write, or one to read. */
	int (*create)(struct weft *client, const char *path, union handle *handle);
	int (*reopen)(struct weft *client, const char *path, union handle *handle);
	int (*open)(struct weft *client, const char *path, union handle *handle);
	int (*close)(union handle handle);
	int (*fsync)(union handle handle);
	int (*truncate)(union handle handle, uint64_t size);
	int64_t (*read)(union handle handle, void *buffer, uint64_t bytes, uint64_t offset);
	int64_t (*write)(union handle handle, const void *buffer, uint64_t bytes, uint64_t offset);
	int64_t (*next_data)(union handle handle, uint64_t offset);
	int64_t (*next_hole)(union handle handle, uint64_t offset);
};

extern const struct volume_calls local_calls, store_calls;

/* Each thread remembers the last few paths that it has found in a store. */
void store_volume_forget(void);

struct volume {
	const struct volume_calls *calls;
	struct weft *client;
	char prefix[PATH_MAX]; /* makes a path one that the user knows: a mount point, or "weft:" */
};

extern const struct volume local_volume;
