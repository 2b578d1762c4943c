/* Removing the targets that this host can see. Functions return 0 or a negative errno with a
 * failure(). */
#pragma once

#include "common/store/store.h"

/* For a folder and its folder_summarize(). */
#define KEPT_FORMAT "kept %s, since not all in it is the store's: %s"

/* Removes them, and the folder that held them if it is then empty. It can be cut short and run
 * again. */
MUST_CHECK int targets_remove(const struct store *store);

/* A copy of a store's folder has the same key and addresses, so stopping one stops the other. This
 * fails if a daemon of this host serves a target from another folder. */
MUST_CHECK int targets_check_no_copy_runs(const struct store *store);

/* The folder that holds the targets. */
MUST_CHECK int targets_folder(const struct store *store, char path[PATH_MAX]);
