/* Ends for waits that may be long: the time-out, and a caller who no longer cares. */
#pragma once

#include "client_lib/client.h"

#define WAIT_CHECK_US 50000

struct wait {
	uint64_t checked_us; /* start with the time when the wait began */
};

bool wait_is_abandoned(struct wait *wait, uint64_t now_us);

/* Locks a mutex whose holder may itself be waiting for a daemon. Returns 0, -EINTR, or -EIO when
 * the client's time-out has passed and the daemons are not all there. */
MUST_CHECK int wait_for_mutex(struct weft *client, pthread_mutex_t *mutex);
