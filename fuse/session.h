/* The mount's session with the kernel. */
#pragma once

#include "fuse/options.h"

/* Mounts mount.client's store. A helper that does so keeps lock_fd open, unless that is negative.
 * Returns 0, or a negative errno with a failure(). */
MUST_CHECK int session_mount(const char *path, const struct mount_options *options, int lock_fd);

/* Unmounts, and delivers what files that are still open have buffered. Returns 0, or the error of
 * one whose data is lost. */
MUST_CHECK int session_unmount(void);

/* Unmounts and exits, without waiting for any daemon. Safe on any thread. */
_Noreturn void session_abandon(void);
