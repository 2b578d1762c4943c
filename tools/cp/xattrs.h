/* Extended attributes. */
#pragma once

#include "tools/cp/copy.h"

/* Gives a path on the destination's volume those of the source. As with cp -a, one that either side
 * refuses is passed over. Returns 0 or a negative errno. */
MUST_CHECK int xattrs_copy(const struct item *item, const char *path);
