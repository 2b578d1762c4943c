/* Reading and changing layouts: through a mount's extended attributes, which need no key, or
 * through the library for "weft:" paths. */
#pragma once

#include "tools/support/location.h"

#include <weft.h>

struct layout_info {
	bool is_directory, has_spread;
	uint64_t size;
	struct weft_layout layout;
	uint32_t targets[TARGETS_MAX]; /* a file's, in strip order */
};

struct layout_change {
	uint64_t stripe_size;  /* 0 keeps it */
	uint32_t stripe_count; /* likewise */
	bool sets_local, local;
	bool spreads;
};

/* Makes a change unless it is NULL, creating a missing file if it suits one, and then reads the
 * layout. Returns 0 or a negative errno with a failure(). */
MUST_CHECK int layout_access(const struct location *location, const struct layout_change *change,
			     struct layout_info *info);
