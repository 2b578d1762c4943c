/* fusermount3, which mounts and unmounts for ordinary users. Functions return 0, or a negative
 * errno with a failure(). */
#pragma once

#include "layout/base.h"

#include <limits.h>

/* Finds the first in $PATH that can raise its rights, or else the first at all. */
MUST_CHECK int mount_helper_find(char path[PATH_MAX]);

MUST_CHECK int mount_helper_check_rights(const char *path);

/* Returns the new mount's descriptor of /dev/fuse. Changes the environment. The helper keeps
 * lock_fd open while it runs, unless that is negative. */
MUST_CHECK int mount_helper_mount(const char *path, const char *options, int lock_fd);

MUST_CHECK int mount_helper_detach(const char *path);
