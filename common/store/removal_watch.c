/* The store is sought both at its path and in the folder that it had at first, so it is not gone if
 * it was moved, covered or unmounted. Either its key or its settings will do, since people edit
 * and restore those. An error is no answer, and a shared file system may be wrong for a moment. */
#include "common/store/removal_watch.h"

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/process/process.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MISSES_MIN 3 /* in a row */
#define LOOK_EVERY_SECONDS (REMOVAL_WATCH_MS / 1000 / MISSES_MIN)
#define GIVE_UP_AFTER_SECONDS 3

static struct store watched;
static char first_folder[32]; /* a path through a descriptor */
static dev_t first_device;
static void (*last_resort)(void);

/* Returns 0 if the folder has either file, and else why not. */
static int look_in(const char *folder)
{
	static const char *const names[] = {STORE_SETTINGS_NAME, STORE_KEY_NAME};
	char path[PATH_MAX];
	int error = -ENOENT;

	for (size_t i = 0; error == -ENOENT && i < ARRAY_LENGTH(names); i++) {
		error = path_format(path, "%s/%s", folder, names[i]);
		if (!error && access(path, F_OK) != 0)
			error = errno == ENOTDIR ? -ENOENT : -errno;
	}
	return error;
}

static bool holds_another_store(const char *folder)
{
	static struct store found;

	return store_load(folder, &found) == 0 &&
	       memcmp(found.id, watched.id, STORE_ID_BYTES) != 0 &&
	       memcmp(found.key, watched.key, STORE_KEY_BYTES) != 0;
}

/* Whether what remains of the path is on the file system that had the store. */
static bool file_system_answers(void)
{
	char copy[PATH_MAX], *path = memcpy(copy, watched.path, PATH_MAX);
	struct stat status;

	while (stat(path, &status) != 0) {
		if (errno != ENOENT || strcmp(path, "/") == 0)
			return false;
		path = dirname(path);
	}
	return status.st_dev == first_device;
}

/* NFS calls a folder stale if another host has removed it, but also if it is no longer exported. */
static bool is_missing_from(const char *folder)
{
	int error = look_in(folder);

	if (error == -ESTALE)
		return folder == first_folder && file_system_answers();
	return error ? error == -ENOENT : holds_another_store(folder);
}

static void *watch(void *unused)
{
	for (unsigned misses = 0; misses < MISSES_MIN;) {
		sleep(LOOK_EVERY_SECONDS);
		bool is_missing = is_missing_from(first_folder) && is_missing_from(watched.path);
		misses = is_missing ? misses + 1 : 0;
	}
	log_line("%s has been removed; stopping", watched.path);
	kill(getpid(), SIGINT);
	sleep(GIVE_UP_AFTER_SECONDS);
	if (last_resort)
		last_resort();
	return unused;
}

int removal_watch_start(const struct store *store, void (*give_up)(void))
{
	int folder = open(store->path, O_PATH | O_CLOEXEC);
	struct stat status;
	pthread_t thread;

	if (folder < 0)
		return path_failure("open", store->path);
	watched = *store;
	last_resort = give_up;
	snprintf(first_folder, sizeof(first_folder), "/proc/self/fd/%d", folder);
	first_device = fstat(folder, &status) == 0 ? status.st_dev : 0;
	int error = thread_start(&thread, watch, NULL);
	if (error)
		close(folder);
	else
		pthread_detach(thread);
	return error;
}
