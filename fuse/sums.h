/* The attributes of a directory that has spread, as the sum of its parts'. Any thread. */
#pragma once

#include "fuse/nodes.h"

/* After nodes_get(): adds an inode's parts, if it has any. May shorten the time for which the
 * kernel keeps it. */
MUST_CHECK int sums_add_parts(struct inode *inode, double *seconds);

/* Says that the mount has changed an entry in a directory or a part, which the reply showed so.
 * Changes that are alike have the same kind. */
void sums_note_change(const struct inode *part, struct asked asked, uint32_t kind);

void sums_note_listing(uint64_t directory);
