/* Mounting and unmounting. */
#include "fuse/session.h"

#include "common/base/failure.h"
#include "common/base/log.h"
#include "common/process/mount_helper.h"
#include "common/process/mount_point.h"
#include "common/process/mount_table.h"
#include "fuse/batches.h"
#include "fuse/handlers.h"
#include "fuse/held.h"
#include "fuse/recalls.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct mount_entry own;
static atomic_bool is_in_table;

/* Returns what free() takes, or NULL. */
static char *list_options(const struct mount_options *options)
{
	char *list = NULL, *source;

	if (asprintf(&source, "fsname=%s", mount.store->path) < 0)
		return NULL;

	bool failed = fuse_opt_add_opt_escaped(&list, source) ||
		      fuse_opt_add_opt(&list, "subtype=weft,default_permissions,noatime") ||
		      (options->read_only && fuse_opt_add_opt(&list, "ro")) ||
		      (options->allow_other && fuse_opt_add_opt(&list, "allow_other")) ||
		      (options->no_exec && fuse_opt_add_opt(&list, "noexec"));

	free(source);
	if (failed)
		free(list);
	return failed ? NULL : list;
}

static int attach(const char *path, const char *list, int lock_fd)
{
	char descriptor[32];
	const char *place = path;

	if (geteuid() != 0) {
		int fd = mount_helper_mount(path, list, lock_fd);

		if (fd < 0)
			return fd;
		snprintf(descriptor, sizeof(descriptor), "/dev/fd/%d", fd);
		place = descriptor;
	}
	if (fuse_session_mount(mount.session, place) != 0)
		return failure(-EIO, "cannot mount on %s; weft doctor checks this host", path);
	is_in_table = mount_table_find(path, &own);
	return 0;
}

int session_mount(const char *path, const struct mount_options *options, int lock_fd)
{
	struct fuse_lowlevel_ops table = {0};
	char *list = list_options(options);
	struct fuse_args arguments =
		FUSE_ARGS_INIT(3, ((char *[]){"mount.weft", "-o", list, NULL}));

	attributes_add_handlers(&table);
	names_add_handlers(&table);
	listings_add_handlers(&table);
	xattrs_add_handlers(&table);
	opens_add_handlers(&table);
	data_add_handlers(&table);
	locks_add_handlers(&table);
	mount.cache_us = options->cache_us;
	mount.session = list ? fuse_session_new(&arguments, &table, sizeof(table), NULL) : NULL;
	fuse_opt_free_args(&arguments);

	int error = mount.session ? attach(path, list, lock_fd)
				  : failure(-EIO, "cannot begin a FUSE session");

	if (error && mount.session)
		fuse_session_destroy(mount.session);
	free(list);
	return error;
}

/* libfuse unmounts by path. If this mount has been detached, that may be another's by now. */
static bool is_at_its_path(void)
{
	struct mount_entry top;

	return !is_in_table || (mount_table_find(own.path, &top) && top.device == own.device);
}

/* libfuse unmounts only what it has mounted itself. Once the kernel has ended the connection, even
 * the device number may be another mount's. */
static void detach(void)
{
	struct pollfd connection = {fuse_session_fd(mount.session)};

	if (is_at_its_path())
		fuse_session_unmount(mount.session);

	bool is_left =
		geteuid() != 0 && is_in_table && is_at_its_path() && poll(&connection, 1, 0) == 0;

	fuse_session_destroy(mount.session);

	int error = is_left ? mount_detach(own.path) : 0;

	if (error)
		log_line("%s", failure_text(error));
}

int session_unmount(void)
{
	locks_stop();
	held_stop();
	recalls_stop();
	detach();
	batches_clear();
	nodes_clear();
	return files_flush_all(mount.client);
}

void session_abandon(void)
{
	if (is_in_table && is_at_its_path())
		(void)!mount_detach(own.path);
	_exit(EXIT_FAILURE);
}
