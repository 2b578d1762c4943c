/* Mounting and unmounting. */
#include "fuse/session.h"

#include "common/base/failure.h"
#include "common/process/mount_point.h"
#include "common/process/mount_table.h"
#include "fuse/handlers.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct mount_entry own;
static atomic_bool is_in_table;

static int add_arguments(struct fuse_args *arguments, const struct mount_options *options)
{
	char *list = NULL, *source = NULL;
	bool failed = asprintf(&source, "fsname=%s", mount.store->path) < 0;

	failed = failed || fuse_opt_add_opt_escaped(&list, source) ||
		 fuse_opt_add_opt(&list, "subtype=weft,default_permissions,noatime") ||
		 (options->read_only && fuse_opt_add_opt(&list, "ro")) ||
		 (options->allow_other && fuse_opt_add_opt(&list, "allow_other")) ||
		 (options->no_exec && fuse_opt_add_opt(&list, "noexec")) ||
		 fuse_opt_add_arg(arguments, "mount.weft") || fuse_opt_add_arg(arguments, "-o") ||
		 fuse_opt_add_arg(arguments, list);
	free(source);
	free(list);
	return failed ? -ENOMEM : 0;
}

int session_mount(const char *path, const struct mount_options *options)
{
	struct fuse_lowlevel_ops table = {0};
	struct fuse_args arguments = FUSE_ARGS_INIT(0, NULL);

	attributes_add_handlers(&table);
	names_add_handlers(&table);
	listings_add_handlers(&table);
	xattrs_add_handlers(&table);
	opens_add_handlers(&table);
	data_add_handlers(&table);
	locks_add_handlers(&table);
	mount.cache_us = options->cache_us;
	if (add_arguments(&arguments, options) == 0)
		mount.session = fuse_session_new(&arguments, &table, sizeof(table), NULL);
	fuse_opt_free_args(&arguments);
	if (!mount.session)
		return failure(-EIO, "cannot begin a FUSE session");
	if (fuse_session_mount(mount.session, path) == 0) {
		is_in_table = mount_table_find(path, &own);
		return 0;
	}
	fuse_session_destroy(mount.session);
	return failure(-EIO, "cannot mount on %s; weft doctor checks this host", path);
}

/* libfuse unmounts by path. If this mount has been detached, that may be another's by now. */
static bool is_at_its_path(void)
{
	struct mount_entry top;

	return !is_in_table || (mount_table_find(own.path, &top) && top.device == own.device);
}

int session_unmount(void)
{
	locks_stop();
	if (is_at_its_path())
		fuse_session_unmount(mount.session);
	fuse_session_destroy(mount.session);
	nodes_clear();
	return files_flush_all(mount.client);
}

void session_abandon(void)
{
	if (is_in_table && is_at_its_path())
		(void)!mount_detach(own.path);
	_exit(EXIT_FAILURE);
}
