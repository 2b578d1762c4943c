/* Where a path that a person typed leads: to a local file, or into a store. */
#pragma once

#include "layout/base.h"

#include <limits.h>

#define LOCATION_PREFIX "weft:"

struct location {
	char store[PATH_MAX];    /* empty if the path is local */
	char inner[PATH_MAX];    /* the path within the store, from its root */
	char resolved[PATH_MAX]; /* the path on this host; empty for "weft:" paths */
};

/* Understands paths on Weft mounts, and "weft:/path" with $WEFT_STORE. The path need not exist.
 * A last symbolic link is followed only on request.
 * Returns 0 or a negative errno with a failure(). */
MUST_CHECK int location_find(const char *typed, bool follows, struct location *location);
