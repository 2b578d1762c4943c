/* Nonblocking TCP connections to daemons. */
#pragma once

#include "layout/address.h"
#include "layout/base.h"

#include <netinet/in.h>

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Returns a socket that is on its way to being connected, or a negative errno. The first send
 * waits for the connection, and fails if it does. Closing it drops what has not been sent. */
MUST_CHECK int tcp_connect(const struct address *address);

bool tcp_is_within_host(int socket_fd);

/* Leaves ip as it is if the other end has gone. */
void tcp_peer_ip(int socket_fd, char ip[ADDRESS_IP_MAX]);

/* Sets the options for one end of a connection: the one that made it, or the other. */
void tcp_tune(int socket_fd, bool is_caller);

/* How much a socket takes beyond what the other end has room for. */
enum send_queue {
	QUEUE_LONG,  /* as at first; data moves while the client does other work */
	QUEUE_SHORT, /* so that data is still in the processor's cache when it is received */
};

/* Has an effect only within a host. current is the socket's last choice, and is updated. */
void tcp_choose_queue(int socket_fd, enum send_queue *current, enum send_queue wanted);
