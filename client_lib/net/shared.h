/* A channel's sending and receiving through shared memory. These return what send(2) and recv(2)
 * would, with a negative errno for a failure. */
#pragma once

#include "client_lib/net/flow.h"
#include "common/net/slots.h"

/* Fills a slot with what is left of a header and a body, and then from the flow, which may be NULL.
 * Advances them all. */
ssize_t shared_send(struct slots *slots, struct iovec unsent[2], struct flow *flow);

ssize_t shared_receive(struct slots *slots, void *place, size_t bytes);
ssize_t shared_receive_payload(struct slots *slots, struct flow *flow, uint64_t bytes);

/* After the socket has become readable. Returns 0, or an error if the daemon has gone. */
MUST_CHECK int shared_wake_up(const struct slots *slots);
