/* Taking space from objects, and giving it to them. */
#pragma once

#include "server/net/call.h"

/* Cuts an object to at most this length and starts an epoch, durably, unless it has reached that
 * epoch already. Waits. */
MUST_CHECK int object_truncate(uint64_t inode, uint64_t epoch, uint64_t length);

handler handle_allocate;
handler handle_drop_objects;
