/* Ends for waits that may be long: the time-out, and a caller who no longer cares. */
#pragma once

#include "client_lib/client.h"

#define WAIT_CHECK_US 50000

struct wait {
	uint64_t checked_us; /* start with the time when the wait began */
};

bool wait_is_abandoned(struct wait *wait, uint64_t now_us);
