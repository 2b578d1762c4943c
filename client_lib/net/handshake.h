/* A client's side of the handshake. */
#pragma once

#include "client_lib/client.h"
#include "client_lib/net/link.h"

/* Begins the handshake on a channel that has just been connected. */
void handshake_begin(struct weft *client, uint32_t target, struct channel *channel);

/* Takes the reply to a step of the handshake, which began at began_us, and begins the next step if
 * there is one. Returns -EACCES if the daemon has another key. */
MUST_CHECK int handshake_continue(struct weft *client, uint32_t target, struct channel *channel,
				  uint64_t began_us);
