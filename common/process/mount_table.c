/* Uses only libmount's parser: its searches may resolve a path, and so touch a mount. */
#include "common/process/mount_table.h"

#include "common/base/files.h"

#include <libmount.h>
#include <string.h>

typedef bool mount_test(const struct mount_entry *mount, const char *path);

/* Only mounts of a file system's root count: a bind mount of a subfolder has other paths. */
static bool read_entry(struct libmnt_fs *mount, struct mount_entry *entry)
{
	const char *store = mnt_fs_get_source(mount);

	entry->device = mnt_fs_get_devno(mount);
	return mnt_fs_match_fstype(mount, "fuse.weft") &&
	       strcmp(mnt_fs_get_root(mount), "/") == 0 && store &&
	       path_format(entry->store, "%s", store) == 0 &&
	       path_format(entry->path, "%s", mnt_fs_get_target(mount)) == 0;
}

/* Of the mounts that pass the test, finds the one with the longest path, and of those the last. */
static bool find(mount_test *passes, const char *path, struct mount_entry *entry)
{
	struct libmnt_table *table = mnt_new_table_from_file("/proc/self/mountinfo");
	struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
	struct mount_entry candidate;
	size_t longest = 0;

	for (struct libmnt_fs *mount; mnt_table_next_fs(table, iterator, &mount) == 0;) {
		if (read_entry(mount, &candidate) && strlen(candidate.path) >= longest &&
		    passes(&candidate, path)) {
			*entry = candidate;
			longest = strlen(candidate.path);
		}
	}
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	return longest > 0;
}

static bool is_around(const struct mount_entry *mount, const char *path)
{
	return path_is_within(path, mount->path);
}

bool mount_table_find_around(const char *path, struct mount_entry *entry)
{
	return find(is_around, path, entry);
}

bool mount_table_find(const char *path, struct mount_entry *entry)
{
	return find(is_around, path, entry) && strcmp(entry->path, path) == 0;
}

static bool shows_store(const struct mount_entry *mount, const char *store)
{
	struct mount_entry top;

	return strcmp(mount->store, store) == 0 && mount_table_find(mount->path, &top) &&
	       top.device == mount->device;
}

bool mount_table_find_store(const char *store, struct mount_entry *entry)
{
	return find(shows_store, store, entry);
}
