/* The folders are named weft-start.NAME. */
#include "common/store/meeting.h"

#include "common/base/failure.h"
#include "common/base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PREFIX "weft-start."
#define LOCAL_PARENT "/dev/shm"
#define STALE_SECONDS (24 * 3600L)

static void remove_files(const char *folder, bool keeps_hidden)
{
	DIR *files = opendir(folder);

	if (!files)
		return;
	for (const struct dirent *file; (file = readdir(files));) {
		if (!keeps_hidden || file->d_name[0] != '.')
			unlinkat(dirfd(files), file->d_name, 0);
	}
	closedir(files);
}

void meeting_clear(const char *folder)
{
	remove_files(folder, true);
}

/* It is renamed first, since ranks may still be adding files. */
void meeting_remove(const char *folder)
{
	char ended[PATH_MAX];

	if (path_format(ended, "%s.%d", folder, getpid()) == 0 && rename(folder, ended) == 0)
		folder = ended;
	remove_files(folder, false);
	rmdir(folder);
}

static bool is_own_folder(const char *path, struct stat *status)
{
	return lstat(path, status) == 0 && S_ISDIR(status->st_mode) && status->st_uid == geteuid();
}

void meeting_remove_if_own(const char *folder)
{
	struct stat status;

	if (strncmp(basename(folder), PREFIX, strlen(PREFIX)) == 0 &&
	    is_own_folder(folder, &status))
		meeting_remove(folder);
}

static void remove_stale(const char *parent)
{
	DIR *entries = opendir(parent);
	char path[PATH_MAX];
	struct stat status;

	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) == 0 &&
		    path_format(path, "%s/%s", parent, entry->d_name) == 0 &&
		    is_own_folder(path, &status) && time(NULL) - status.st_mtime > STALE_SECONDS)
			meeting_remove(path);
	}
	closedir(entries);
}

int meeting_make(const struct store *store, const char *name, bool is_local, char folder[PATH_MAX])
{
	bool is_in_store = !is_local || access(LOCAL_PARENT, W_OK) != 0;
	char parent[PATH_MAX] = LOCAL_PARENT;
	struct stat status;
	int error = is_in_store ? path_format(parent, "%s/run", store->path) : 0;

	if (!error)
		error = path_format(folder, "%s/" PREFIX "%s", parent, name);
	if (error)
		return error;
	remove_stale(parent);
	if ((is_in_store && mkdir(parent, 0755) != 0 && errno != EEXIST) ||
	    (mkdir(folder, 0700) != 0 && errno != EEXIST))
		return failure(-errno, "cannot write in %s, where the ranks meet: %m", parent);
	if (!is_in_store && !is_own_folder(folder, &status))
		return failure(-EEXIST, "%s, where the ranks meet, is another user's", folder);
	return 0;
}
