/* The mount that a rank runs for its host. */
#include "server/launch/mounting.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/process/mount_point.h"
#include "common/process/mount_table.h"
#include "common/process/process.h"
#include "common/store/removal_watch.h"
#include "common/store/unflushed.h"

#include <stdio.h>
#include <string.h>

#define MOUNT_TIMEOUT_MS 70000 /* longer than a mount waits for a daemon */
#define UNMOUNT_TIMEOUT_MS 4000
#define LOOK_EVERY_MS 3
#define UNLISTED_LOOK_EVERY_MS 50

/* Makes the folder if need be. From here on the launch names it as the kernel does. */
static int resolve_mount_point(struct launch *launch)
{
	static char resolved[PATH_MAX];
	int error = path_resolve(launch->mount_path, resolved);

	if (error == -ENOENT) {
		error = folder_make(launch->mount_path, 0777);
		if (!error)
			error = path_resolve(launch->mount_path, resolved);
	}
	if (!error)
		launch->mount_path = resolved;
	return error;
}

static int start_mount(struct supervisor *supervisor, const struct launch *launch)
{
	uint64_t deadline_ms = clock_ms() + MOUNT_TIMEOUT_MS;
	struct child *child = supervisor_add(supervisor, launch, ROLE_MOUNT);
	struct mount_entry mount;

	if (!child)
		return -ENOMEM;
	int error = program_find_own("mount.weft", "../../fuse/mount.weft", child->program);
	if (!error)
		error = child_start(child);
	while (!error && !mount_table_find(launch->mount_path, &mount)) {
		if (child->pid == 0)
			return failure(-EIO, "the mount at %s %s", launch->mount_path,
				       child_epitaph(child));
		if (clock_ms() > deadline_ms)
			return failure(-ETIMEDOUT, "the mount at %s did not appear within %d s",
				       launch->mount_path, MOUNT_TIMEOUT_MS / 1000);
		error = supervisor_step(supervisor, -1, LOOK_EVERY_MS);
	}
	return error;
}

/* A store that cannot be written does not list this rank either. */
static bool lists_no_mount(const struct store *store)
{
	return process_list_signal(store, ROLE_MOUNT, 0) == 0 &&
	       process_list_signal(store, ROLE_RANK, 0) > 0;
}

/* A mount that the store does not list may be that of a store which was removed from the same path.
 * If so, it is about to notice. */
static int outwait_unlisted(struct supervisor *supervisor, const struct launch *launch)
{
	const struct store *store = &launch->store;
	uint64_t deadline_ms = clock_ms() + REMOVAL_WATCH_MS + UNMOUNT_TIMEOUT_MS;
	struct mount_entry mount;
	int error = 0;

	while (!error && clock_ms() < deadline_ms && mount_table_find(launch->mount_path, &mount) &&
	       strcmp(mount.store, store->path) == 0 && lists_no_mount(store) &&
	       !mount_is_dead(mount.path))
		error = supervisor_step(supervisor, -1, UNLISTED_LOOK_EVERY_MS);
	return error;
}

int mounting_ensure(struct supervisor *supervisor, struct launch *launch, struct view *view)
{
	struct mount_entry mount;
	int error = resolve_mount_point(launch);

	if (!error)
		error = outwait_unlisted(supervisor, launch);
	while (!error && !view->was_mounted && mount_table_find(launch->mount_path, &mount)) {
		if (mount_is_dead(mount.path))
			error = mount_detach(mount.path);
		else if (strcmp(mount.store, launch->store.path) == 0)
			view->was_mounted = true;
		else
			error = failure(
				-EBUSY,
				"another store, %s, is mounted at %s; choose another folder, "
				"or take that store down",
				mount.store, mount.path);
	}
	if (error || view->was_mounted)
		return error;
	folder_summarize(launch->mount_path, view->hidden);
	return start_mount(supervisor, launch);
}

static void log_unflushed(const struct store *store, const char *host, const char *line)
{
	char name[ADDRESS_HOST_MAX + sizeof("mount-")], path[PATH_MAX];

	snprintf(name, sizeof(name), "mount-%s", host);
	if (store_log_path(store, name, path) == 0 && log_open(path, name) == 0)
		log_line("cannot flush %s", line);
}

void mounting_log_unflushed(const struct store *store)
{
	unflushed_collect(store, false);
	unflushed_take(store, false, log_unflushed);
}
