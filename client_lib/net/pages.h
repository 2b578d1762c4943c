/* A buffer that a socket can send without copying it, since its pages are those of a file in
 * memory. The kernel then refers to them until the peer has read them, even after the socket is
 * closed. So until that is known, they may be freed, but not changed. */
#pragma once

#include "layout/base.h"

#include <sys/uio.h>

/* Below this, a second system call costs more than a copy. */
#define PAGES_SEND_BYTES_MIN (64 * KIB)

struct pages {
	uint8_t *data;
	size_t bytes;
	int fd; /* -1 if there could be no file, so that the pages must be copied */
};

/* Returns 0, -ENOMEM, or -EMFILE if no descriptor is left. */
MUST_CHECK int pages_init(struct pages *pages, size_t bytes);
void pages_fini(struct pages *pages);

/* Whether pages_send() can take this part of memory, and is worth it. pages may be NULL. */
bool pages_can_send(const struct pages *pages, struct iovec part);

/* Like send(2), for a process that ignores SIGPIPE. */
ssize_t pages_send(const struct pages *pages, int socket_fd, struct iovec part);
