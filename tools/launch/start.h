/* Bringing a store up. */
#pragma once

#include "tools/launch/ranks.h"

/* Starts whichever daemons and mounts are not running, beneath launchers that stay, and returns
 * when all are ready. If it fails, a store that was down stays down. The caller must have its turn.
 * Returns 0 or a negative errno with a failure(). */
MUST_CHECK int start_store(const char *store_path, struct start *start);
