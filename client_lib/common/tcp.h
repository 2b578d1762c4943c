/* Nonblocking TCP connections to daemons. */
#pragma once

#include "layout/base.h"
#include "layout/wire/address.h"

#include <netinet/in.h>

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Returns a socket that is on its way to being connected, or a negative errno. The first send
 * waits for the connection, and fails if it does. */
MUST_CHECK int tcp_connect(const struct address *address);

/* Sets the options that both ends of a connection want. */
void tcp_tune(int socket_fd);
