/* fusermount3 insists on a folder that the user can write in, so the mode changes after the mount,
 * through a descriptor from before it. */
#include "fuse/bare_folder.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/log.h"
#include "common/process/command_line.h"
#include "common/process/mount_table.h"
#include "fuse/session.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_TIMEOUT_MS 10000
#define LOOK_EVERY_US 5000
#define TRIES_MAX 100
#define BACK_OFF_US_MAX 100000

static int check_bare(const char *path)
{
	struct mount_entry mount;

	if (!mount_table_find(path, &mount))
		return 0;
	return failure(-EBUSY, "%s is mounted at %s already; if that mount is dead, run 'weft up'",
		       mount.store, path);
}

static void await_lock(int folder)
{
	uint64_t deadline_ms = clock_ms() + LOCK_TIMEOUT_MS;

	while (flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
	       clock_ms() < deadline_ms)
		usleep(LOOK_EVERY_US);
}

static bool was_changed(int folder, const struct stat *before)
{
	struct stat now;

	return fstat(folder, &now) == 0 &&
	       (now.st_mode != before->st_mode || now.st_ctim.tv_sec != before->st_ctim.tv_sec ||
		now.st_ctim.tv_nsec != before->st_ctim.tv_nsec);
}

/* Hosts may share the folder and not its lock. Another may then protect it at the wrong moment. */
static int mount_on_writable(int folder, mode_t mode, const char *path,
			     const struct mount_options *options)
{
	for (unsigned tries = 1;; tries++) {
		struct stat before;
		bool is_own = fchmod(folder, mode | S_IWUSR) == 0 && fstat(folder, &before) == 0;
		int error = session_mount(path, options, folder);

		if (!error || !is_own || tries == TRIES_MAX ||
		    ((before.st_mode & S_IWUSR) && !was_changed(folder, &before)))
			return error;
		usleep(randombytes_uniform(BACK_OFF_US_MAX));
	}
}

/* Others lose their right to write only if the mount lets them in. A sticky folder, such as /tmp,
 * is there for everyone to write in. */
static int mount_and_protect(int folder, const char *path, const struct mount_options *options,
			     bool *is_protected)
{
	mode_t writers = options->allow_other ? S_IWUSR | S_IWGRP | S_IWOTH : S_IWUSR;
	struct stat status;

	if (fstat(folder, &status) != 0 || (status.st_mode & S_ISVTX))
		return session_mount(path, options, folder);
	mode_t mode = status.st_mode & ALLPERMS;
	int error = mount_on_writable(folder, mode, path, options);
	*is_protected = fchmod(folder, error ? mode : mode & ~writers) == 0;
	return error;
}

/* The lock keeps two mounts from stacking. fusermount3 inherits it, so it lasts even if this
 * process is killed meanwhile. */
int bare_folder_cover(struct bare_folder *bare, const char *path,
		      const struct mount_options *options)
{
	int error = check_bare(path);

	*bare = (struct bare_folder){0};
	if (error)
		return error;
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder >= 0)
		await_lock(folder);
	error = check_bare(path);
	if (!error) {
		folder_summarize(path, bare->hidden);
		error = mount_and_protect(folder, path, options, &bare->is_protected);
	}
	if (folder >= 0)
		close(folder);
	return error;
}

void bare_folder_report(const struct bare_folder *bare, const char *path, bool also_says_it)
{
	if (bare->hidden[0])
		log_line("the mount at %s hides %s", path, bare->hidden);
	if (bare->hidden[0] && also_says_it)
		command_say("the mount at %s hides %s", path, bare->hidden);
	if (!bare->is_protected)
		log_line("the folder beneath %s stays writable, since it is sticky or its mode "
			 "cannot be changed",
			 path);
}
