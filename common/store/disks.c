/* The list of data folders, and the paths of the targets in them. */
#include "common/store/disks.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "layout/map.h"

#include <libgen.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

static int check_next(const char *const folders[], uint32_t count, const char *next)
{
	if (count == DISKS_MAX)
		return failure(-EINVAL, "there are more than %d folders", DISKS_MAX);
	if (next[0] != '/')
		return failure(-EINVAL, "'%s' is not an absolute path", next);
	for (uint32_t disk = 0; disk < count; disk++)
		if (strcmp(folders[disk], next) == 0)
			return failure(-EINVAL, "'%s' is named twice", next);
	return 0;
}

int disks_tidy(char list[PATH_MAX])
{
	char typed[PATH_MAX], *rest = memcpy(typed, list, PATH_MAX), *end = list;
	const char *folders[DISKS_MAX];
	uint32_t count = 0;

	for (char *folder; (folder = strsep(&rest, DISKS_SEPARATOR));) {
		folder = text_trim(folder);
		for (size_t bytes = strlen(folder); bytes > 1 && folder[bytes - 1] == '/';)
			folder[--bytes] = '\0';
		if (folder[0] == '\0')
			continue;

		int error = check_next(folders, count, folder);

		if (error)
			return error;
		end = stpcpy(stpcpy(end, count ? DISKS_SEPARATOR : ""), folder);
		folders[count++] = folder;
	}
	return count ? 0 : failure(-EINVAL, "no folder is named");
}

uint32_t disks_count(const struct store *store)
{
	uint32_t count = 1;

	for (const char *next = store->data_path; store->has_disks && *next; next++)
		count += *next == DISKS_SEPARATOR[0];
	return count;
}

const char *disk_data_path(const struct store *store, uint32_t disk, char path[PATH_MAX])
{
	const char *start = store->data_path, *separator = store->has_disks ? DISKS_SEPARATOR : "";

	assert(disk < disks_count(store));
	while (disk-- > 0)
		start += strcspn(start, separator) + 1;
	snprintf(path, PATH_MAX, "%.*s", (int)strcspn(start, separator), start);
	return path;
}

/* The store's id in the path lets several stores share one data folder. */
int disk_targets_path(const struct store *store, uint32_t disk, char path[PATH_MAX])
{
	char data[PATH_MAX], id[2 * STORE_ID_BYTES + 1];

	if (store->data_path[0] == '\0')
		return path_format(path, "%s/targets", store->path);
	return path_format(path, "%s/weft-%.16s", disk_data_path(store, disk, data),
			   sodium_bin2hex(id, sizeof(id), store->id, STORE_ID_BYTES));
}

struct disk_room disk_measure(const struct store *store, uint32_t disk)
{
	char path[PATH_MAX], *folder = path;
	struct statvfs usage;
	struct stat status;
	int error = disk_targets_path(store, disk, path);

	if (error)
		return (struct disk_room){0};
	while ((error = stat(folder, &status)) != 0 && errno == ENOENT)
		folder = dirname(folder);
	if (error || statvfs(folder, &usage) != 0)
		return (struct disk_room){0};
	return (struct disk_room){status.st_dev, (uint64_t)usage.f_bavail * usage.f_frsize};
}

int disk_copy_path(const struct store *store, uint32_t disk, uint32_t target, uint32_t copy,
		   char path[PATH_MAX])
{
	char parent[PATH_MAX];
	int error = disk_targets_path(store, disk, parent);

	if (error)
		return error;
	return copy == FIRST_COPY ? path_format(path, "%s/%u", parent, target)
				  : path_format(path, "%s/%u.%u", parent, target, copy);
}

/* A disk that cannot be searched may have the name. That matters only if no other disk has it. */
static int find_name(const struct store *store, uint32_t target, uint32_t copy, const char *suffix)
{
	char folder[PATH_MAX], path[PATH_MAX], first[PATH_MAX];
	int found = -ENOENT;
	struct stat status;

	for (uint32_t disk = 0; disk < disks_count(store); disk++) {
		int error = disk_copy_path(store, disk, target, copy, folder);

		if (!error)
			error = path_format(path, "%s%s", folder, suffix);
		if (error)
			return error;
		if (lstat(path, &status) != 0) {
			if (errno != ENOENT && errno != ENOTDIR && found < 0)
				found = path_failure("reach", path);
			continue;
		}
		if (found >= 0)
			return failure(-EEXIST,
				       "target %u is both at %s and at %s; move away the one that "
				       "is out of date",
				       target, first, path);
		found = (int)disk;
		memcpy(first, path, PATH_MAX);
	}
	return found;
}

int disks_find(const struct store *store, uint32_t target, uint32_t copy)
{
	if (disks_count(store) == 1)
		return 0;

	int disk = find_name(store, target, copy, "");

	return disk == -ENOENT ? find_name(store, target, copy, ".lock") : disk;
}

int store_copy_path(const struct store *store, uint32_t target, uint32_t copy, char path[PATH_MAX])
{
	int disk = disks_find(store, target, copy);

	if (disk < 0 && disk != -ENOENT)
		return disk;
	return disk_copy_path(store, (uint32_t)MAX(disk, 0), target, copy, path);
}

int store_target_path(const struct store *store, uint32_t target, char path[PATH_MAX])
{
	return store_copy_path(store, target, FIRST_COPY, path);
}
