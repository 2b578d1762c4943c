/* Finding, locking and deleting the folders of copies. */
#include "server/launch/copy_folder.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/store/disks.h"
#include "layout/map.h"
#include "server/db/state.h"
#include "server/launch/daemon_log.h"
#include "server/launch/target_lock.h"

#include <fnmatch.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOLDERS_OPEN_MAX 8
#define IDS_CHECKED_MAX 4 /* a few speak for all, though one may be blank or damaged */

bool copy_folder_exists(const struct store *store, uint32_t target, uint32_t id)
{
	char folder[PATH_MAX];

	return store_copy_path(store, target, id, folder) == 0 && access(folder, F_OK) == 0;
}

bool copy_folder_is_served(const struct store *store, uint32_t target, uint32_t id)
{
	char folder[PATH_MAX];

	return store_copy_path(store, target, id, folder) == 0 && store_folder_is_served(folder);
}

static bool parse_name(const char *name, uint32_t *target, uint32_t *id)
{
	char *end;

	if (fnmatch("@(0|[1-9]*([0-9]))?(.[1-9]*([0-9]))?(.lock)", name, FNM_EXTMATCH) != 0)
		return false;

	unsigned long number = strtoul(name, &end, 10);

	*target = (uint32_t)number;
	*id = *end == '.' && end[1] != 'l' ? (uint32_t)strtoul(end + 1, NULL, 10) : FIRST_COPY;
	return number < TARGETS_MAX;
}

bool copy_folders_next(struct copy_listing *listing, uint32_t *target, uint32_t *id)
{
	char parent[PATH_MAX];

	for (;;) {
		for (const char *name; (name = folder_next(listing->folder, ""));)
			if (parse_name(name, target, id))
				return true;
		if (listing->next_disk == disks_count(listing->store))
			return false;
		listing->folder = disk_targets_path(listing->store, listing->next_disk++, parent)
					  ? NULL
					  : opendir(parent);
	}
}

int copy_folders_check_id(const struct store *store)
{
	struct copy_listing listing = {store};
	char folder[PATH_MAX];
	uint32_t target, id, checked = 0;
	int error = 0;

	while (copy_folders_next(&listing, &target, &id)) {
		if (error || checked == IDS_CHECKED_MAX || !copy_folder_exists(store, target, id))
			continue;
		checked++;
		error = store_copy_path(store, target, id, folder);
		if (!error)
			error = state_check_id(store, folder);
	}
	return error;
}

static __thread uint64_t deleting_until_ms;

/* Returns a positive errno, since nftw() keeps -1 for itself. */
static int delete_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	if (remove(path) != 0 && errno != ENOENT)
		return -path_failure("delete", path);
	return clock_ms() < deleting_until_ms ? 0 : EINPROGRESS;
}

static int delete_tree(const char *folder, uint64_t deadline_ms)
{
	deleting_until_ms = deadline_ms;

	int result = nftw(folder, delete_entry, FOLDERS_OPEN_MAX, FTW_PHYS | FTW_MOUNT | FTW_DEPTH);

	if (result < 0)
		return errno == ENOENT ? 0 : path_failure("delete", folder);
	/* To the caller, that errno means the lock. */
	return result == EBUSY ? failure(-EIO, "%s", failure_text(-EBUSY)) : -result;
}

/* The lock file goes last, so that the next start finds what a crash has left. */
int copy_folder_delete(const struct store *store, uint32_t target, uint32_t id,
		       uint64_t deadline_ms)
{
	char folder[PATH_MAX], path[PATH_MAX];
	int error = store_copy_path(store, target, id, folder);
	int lock = error ? error : target_lock_folder(folder, target);

	if (lock < 0)
		return lock;
	error = delete_tree(folder, deadline_ms);
	if (!error) {
		daemon_log_delete(store, target, id);
		error = path_format(path, "%s.lock", folder);
	}
	if (!error)
		unlink(path);
	close(lock);
	return error;
}

bool copy_folders_remove_parents(const struct store *store)
{
	struct copy_listing listing = {store};
	char parent[PATH_MAX];
	uint32_t target, id;
	bool has_copy = false;

	if (!store->data_path[0])
		return true;
	while (copy_folders_next(&listing, &target, &id))
		has_copy = true;
	for (uint32_t disk = 0; !has_copy && disk < disks_count(store); disk++)
		if (disk_targets_path(store, disk, parent) == 0)
			rmdir(parent);
	return !has_copy;
}
