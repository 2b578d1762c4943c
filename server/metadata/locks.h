/* The locks on this target's files. A daemon keeps no queue of waiters: a client that is refused
 * asks to be told when the range is free, and tries again. */
#pragma once

#include "server/net/call.h"

/* Ends an owner's turn to append, if it has it. */
void locks_end_append(const struct call *call, uint64_t owner);

handler handle_lock;
handler handle_test_lock;
