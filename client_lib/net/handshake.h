/* A client's side of the handshake, and finding the daemon to shake hands with. */
#pragma once

#include "client_lib/client.h"

/* Learns where a target is now: from the store, or without one from another daemon, if may_ask. */
MUST_CHECK int handshake_locate(struct weft *client, uint32_t target, bool may_ask,
				struct address *address);

/* Begins the handshake on a channel that has just been connected. */
void handshake_begin(struct weft *client, uint32_t target, struct channel *channel);

/* Takes the reply to a step of the handshake, which began at began_us, and begins the next step if
 * there is one. Returns -EACCES if the daemon has another key. */
MUST_CHECK int handshake_continue(struct weft *client, uint32_t target, struct channel *channel,
				  uint64_t began_us);
