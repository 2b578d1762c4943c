/* Incoming connections. Each has a fiber, which serves its requests one after the other. */
#pragma once

#include "server/net/call.h"

/* Starts to accept connections. */
void connections_listen(int listener);

/* Cuts every connection of a session. */
void connections_cut(const struct session *session);

/* Stops accepting, cuts all connections but one, which may be NULL, and waits for their fibers. */
void connections_close(const struct stream *spared);
