/* Bringing a daemon's idea of a client's files and locks into line with the client's. For the
 * upkeep thread: nothing here waits longer than timeout_ms for an answer. */
#pragma once

#include "client_lib/inodes/open_inode.h"

/* Opens and locks again all that has its home on a restarted target. A file that the daemon
 * refuses is lost. Returns 0, or an error if it has to be tried again. */
MUST_CHECK int reclaim_files(struct weft *client, uint32_t target, uint32_t timeout_ms);

/* Removes the file's unwanted locks, unless timeout_ms is 0. Returns whether none is left. */
bool reclaim_drop_unwanted(struct open_inode *file, uint32_t timeout_ms);
