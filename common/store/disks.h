/* Where a host keeps its targets. A store names one data folder, or with the feature "disks" one on
 * each of several disks. Any of them may hold any target, so a folder is found by looking.
 * Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "common/store/store.h"

#define DISKS_MAX 32
#define DISKS_SEPARATOR ","

/* Checks a list of data folders, and tidies it in place: no spaces beside a comma, no slash or
 * comma at an end. */
MUST_CHECK int disks_tidy(char list[PATH_MAX]);

/* At least 1. A store without a data folder counts as its own disk. */
uint32_t disks_count(const struct store *store);

/* A disk's data folder, which is empty for the store itself. Returns path. */
const char *disk_data_path(const struct store *store, uint32_t disk, char path[PATH_MAX]);

struct disk_room {
	uint64_t id; /* equal for the data folders of a host that are on one file system */
	uint64_t free_bytes;
};

/* On this host. The data folder need not exist yet. One that is out of reach has no room. */
struct disk_room disk_measure(const struct store *store, uint32_t disk);

/* The folder in a data folder that holds this store's targets. */
MUST_CHECK int disk_targets_path(const struct store *store, uint32_t disk, char path[PATH_MAX]);

/* Where a copy of a target would be on a disk. Without maps, a target is its FIRST_COPY. */
MUST_CHECK int disk_copy_path(const struct store *store, uint32_t disk, uint32_t target,
			      uint32_t copy, char path[PATH_MAX]);

/* Returns the disk of this host that has a copy's folder, or else its lock file. It is -ENOENT if
 * none has, and -EEXIST if two have the folder. A store with one disk is not searched. */
MUST_CHECK int disks_find(const struct store *store, uint32_t target, uint32_t copy);

/* A copy's folder on this host. One that is not here is given a path on the first disk. */
MUST_CHECK int store_copy_path(const struct store *store, uint32_t target, uint32_t copy,
			       char path[PATH_MAX]);

/* Likewise for a target of a store without maps. */
MUST_CHECK int store_target_path(const struct store *store, uint32_t target, char path[PATH_MAX]);
