/* Nonblocking Unix sockets to the daemons of this host, which can pass a descriptor. A daemon's
 * socket has a random number for its name, in the abstract namespace. Errors are negative errnos.
 */
#pragma once

#include "layout/base.h"

#include <sys/uio.h>

/* Whether WEFT_TRANSPORT allows them: 1 or 0, or an error with a failure(). */
MUST_CHECK int local_is_allowed(void);

/* These return the socket. */
MUST_CHECK int local_listen(uint64_t name);
MUST_CHECK int local_connect(uint64_t name);

/* Sends a message that is short enough for an empty socket, with a descriptor. */
MUST_CHECK int local_send(int socket_fd, struct iovec *parts, size_t count, int fd);

/* Like recv(2). A descriptor that comes along replaces and closes *fd, which may be -1. */
ssize_t local_receive(int socket_fd, void *place, size_t bytes, int *fd);
