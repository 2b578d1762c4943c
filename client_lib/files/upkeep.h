/* The upkeep thread. It tells daemons of closed handles, reclaims files and locks from restarted
 * ones, and sees that buffered writes and unwanted locks do not linger. */
#pragma once

#include "client_lib/client.h"

void upkeep_round(struct weft *client);

/* Has a handle closed at its home soon, together with others. */
void upkeep_close_later(struct weft *client, uint32_t target, uint64_t handle);

/* Closes those of one target now, on the calling thread. Returns whether there were any. */
bool upkeep_close_now(struct weft *client, uint32_t target);

/* Likewise at every daemon that answers. */
void upkeep_close_all(struct weft *client);
