/* The verifiers of writes to files that have been closed since, so that `cp` and then `sync FILE`
 * also learns of a power cut. The table is bounded: a newer entry may displace an older one. */
#pragma once

#include "layout/base.h"

struct open_inode;

/* These need the client's inodes_mutex. */

/* For a file whose last handle has gone. */
void unsynced_remember(const struct open_inode *file);

/* For a file that is being opened. */
void unsynced_recall(struct open_inode *file);
