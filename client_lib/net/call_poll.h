/* Waiting for whichever of several calls can go on. */
#pragma once

#include "client_lib/net/call.h"

#include <poll.h>

/* Calls that do not fit are marked in every round. */
struct poll_set {
	struct pollfd *entries;
	size_t capacity;
};

/* Waits up to timeout_us, or less if a retry is due, and marks the calls that can go on. Returns
 * how many there are, or -EINTR. */
int calls_poll(struct call *calls, struct poll_set set, uint64_t timeout_us, bool is_spinning);
