/* The folders of copies on this host: N.ID, with the lock N.ID.lock. Functions return 0 or a
 * negative errno with a failure(). */
#pragma once

#include "common/store/store.h"

#include <dirent.h>

bool copy_folder_exists(const struct store *store, uint32_t target, uint32_t id);
bool copy_folder_is_served(const struct store *store, uint32_t target, uint32_t id);

/* Begin with only the store set. */
struct copy_listing {
	const struct store *store;
	uint32_t next_disk;
	DIR *folder;
};

/* Gives the next copy that has a lock file or a folder here, once for each. After the last it
 * closes the listing, and returns false. */
bool copy_folders_next(struct copy_listing *listing, uint32_t *target, uint32_t *id);

/* Fails if the folders here have another id than the store. */
MUST_CHECK int copy_folders_check_id(const struct store *store);

/* Deletes a copy's folder, log and lock file. Returns -EBUSY if the lock is held, and -EINPROGRESS
 * if there is more to delete at the deadline. */
MUST_CHECK int copy_folder_delete(const struct store *store, uint32_t target, uint32_t id,
				  uint64_t deadline_ms);

/* Removes the store's folder from each of this host's data folders, if it is empty. Returns false,
 * and removes none, while any has a copy. */
bool copy_folders_remove_parents(const struct store *store);
