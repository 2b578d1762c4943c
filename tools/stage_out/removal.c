/* What --delete removes from a destination. */
#include "tools/stage_out/removal.h"

#include "common/base/files.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#define OPEN_FOLDERS_MAX 32

struct clearing {
	const char *path;
	const struct known_file *source;
};

/* A copy of a read-only directory is read-only too. */
static int open_up(const char *path, const struct stat *stat, int kind, struct FTW *place)
{
	(void)place;
	if (kind == FTW_D && (stat->st_mode & S_IRWXU) != S_IRWXU)
		chmod(path, stat->st_mode | S_IRWXU);
	return 0;
}

static int remove_one(const char *path, const struct stat *stat, int kind, struct FTW *place)
{
	(void)stat;
	(void)kind;
	(void)place;
	return remove(path) == 0 || errno == ENOENT ? 0 : -path_failure("remove", path);
}

static bool is_mount_point(const char *path)
{
	char above[PATH_MAX];
	struct stat own, parent;

	return lstat(path, &own) == 0 && S_ISDIR(own.st_mode) &&
	       path_format(above, "%s/..", path) == 0 && stat(above, &parent) == 0 &&
	       own.st_dev != parent.st_dev;
}

static int remove_tree(const char *path)
{
	if (is_mount_point(path))
		return 0;
	nftw(path, open_up, OPEN_FOLDERS_MAX, FTW_PHYS | FTW_MOUNT);

	int result = nftw(path, remove_one, OPEN_FOLDERS_MAX, FTW_PHYS | FTW_MOUNT | FTW_DEPTH);
	return result < 0 && errno != ENOENT ? path_failure("remove", path) : -MAX(result, 0);
}

int removal_make_way(const char *path, bool wants_directory)
{
	struct stat found;

	return lstat(path, &found) == 0 && S_ISDIR(found.st_mode) != wants_directory
		       ? remove_tree(path)
		       : 0;
}

static int clear_if_extra(void *context, const char *name, const struct file_info *unknown)
{
	const struct clearing *clearing = context;
	char path[PATH_MAX];

	(void)unknown;
	if (known_file_has_entry(clearing->source, name))
		return 0;
	int error = path_format(path, "%s/%s", clearing->path, name);
	return error ? error : remove_tree(path);
}

int removal_clear_extras(const char *path, const struct known_file *source)
{
	return local_calls.list(NULL, path, clear_if_extra, &(struct clearing){path, source});
}
