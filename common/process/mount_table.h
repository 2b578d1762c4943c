/* The Weft mounts that this process sees. It reads only the kernel's table, so a dead or stuck
 * mount does no harm. */
#pragma once

#include "layout/base.h"

#include <limits.h>
#include <sys/types.h>

struct mount_entry {
	char store[PATH_MAX];
	char path[PATH_MAX];
	dev_t device;
};

/* Finds the topmost Weft mount at a path from path_resolve(). */
bool mount_table_find(const char *path, struct mount_entry *entry);

/* Finds the innermost Weft mount at or above a path from path_resolve(). */
bool mount_table_find_around(const char *path, struct mount_entry *entry);

/* Finds a mount of the store at this path that no other Weft mount covers. */
bool mount_table_find_store(const char *store, struct mount_entry *entry);
