/* The locks on this target's files. A client that is refused takes a place in the file's queue,
 * asks to be told of its turn, and tries again. */
#pragma once

#include "server/net/call.h"

/* Ends an owner's turn to append, if it has it. */
void locks_end_append(uint64_t inode, uint64_t client, uint64_t owner);

handler handle_lock;
handler handle_test_lock;
handler handle_await_turn;
