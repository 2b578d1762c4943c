/* Making a store. */
#pragma once

#include "common/store/store.h"

/* Makes a store at path from the settings in store, and gives store its path, id and key. The
 * folder must be missing or empty, or hold just what a call that was cut short has left. Targets
 * are formatted when their daemons first start. Returns 0 or a negative errno with a failure(). */
MUST_CHECK int store_create(const char *path, struct store *store);
