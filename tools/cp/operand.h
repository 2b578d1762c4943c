/* A source or a destination as it was typed, and the volume that serves it. Functions return 0 or a
 * negative errno with a failure(). One thread. */
#pragma once

#include "tools/cp/volume.h"
#include "tools/support/location.h"

struct operand {
	struct location location;
	const struct volume *volume; /* lasts until operands_disconnect() */
	const char *path;            /* on that volume; points into location */
	int absence;                 /* 0 if it exists, or why it does not */
	struct file_info file_info;
};

/* A path on a mount is served by the library if the store's key can be read, or else by the
 * mount. */
MUST_CHECK int operand_find(const char *typed, bool follows, bool writes, struct operand *operand);

/* Whether a path on a volume is outer or lies beneath it. */
bool operand_contains(const struct operand *outer, const struct volume *volume, const char *path);

void operands_disconnect(void);
