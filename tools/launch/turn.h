/* The commands that start or stop a store take turns, by a lock on STORE/run/turn. That holds among
 * the commands of one host, and among all if the store's file system carries locks between hosts.
 * Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "common/store/process_list.h"

/* A zeroed one has not been taken. */
struct turn {
	const struct store *store;
	enum role role;
	int lock; /* or -1, where there are no locks */
};

/* Waits for as long as it takes, unless a signal is caught. */
MUST_CHECK int turn_take_to_start(struct turn *turn, const struct store *store);

/* Waits for any other command that stops the store, and for patience_ms for one that starts it,
 * which is then interrupted. Calls off a start whose command has died. */
MUST_CHECK int turn_take_to_stop(struct turn *turn, const struct store *store,
				 uint32_t patience_ms);

/* Does nothing if the turn is not taken. */
void turn_end(struct turn *turn);
