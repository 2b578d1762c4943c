/* The bytes of regular files. buffer is the calling thread's, from the pool. */
#pragma once

#include "tools/cp/copy.h"
#include "tools/support/file_part.h"

/* Copies a file and publishes it, or says why not. Other threads help with a large one, and may
 * finish after the call. Takes the item over. */
void contents_copy(struct item *item, char *buffer);

struct opened {
	const struct volume *volume;
	union handle handle;
};

/* Copies a part between two open files. Returns 0, or a negative errno and which side failed. */
MUST_CHECK int contents_move(struct opened from, struct opened to, struct file_part part,
			     char *buffer, bool *is_source);

/* Returns 1 if a file of the source's size on the destination's volume has the source's bytes, 0
 * if not, or a negative errno. */
int contents_compare(const struct item *item, const char *path, char *buffer);
