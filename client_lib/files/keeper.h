/* The keeper: the thread that every client has. It renews leases, reclaims files and locks from
 * restarted daemons, tells them of closed handles, and sees that buffered writes do not linger. */
#pragma once

#include "layout/base.h"

struct weft;

MUST_CHECK int keeper_start(struct weft *client);

/* Also says goodbye to the daemons. */
void keeper_stop(struct weft *client);

/* Has a handle closed at its home soon, together with others. */
void keeper_close_later(struct weft *client, uint32_t target, uint64_t handle);

/* These do the keeper's work for one target now, on the calling thread. */
void keeper_close_now(struct weft *client, uint32_t target);
MUST_CHECK int keeper_renew(struct weft *client, uint32_t target);
