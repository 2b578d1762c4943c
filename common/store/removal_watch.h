/* Once a store's folder has been removed, no command can find its processes. So they look for
 * themselves. */
#pragma once

#include "common/store/store.h"

#define REMOVAL_WATCH_MS 6000 /* how long that takes */

/* Starts a thread that sends this process SIGINT when the store is gone for certain, and calls
 * give_up, unless it is NULL, if the process is still there 3 s later. Once a process.
 * Returns 0 or a negative errno with a failure(). */
MUST_CHECK int removal_watch_start(const struct store *store, void (*give_up)(void));
