/* Agreeing with the kernel on features. */
#pragma once

#include "fuse/mount.h"

/* Reads and answers the kernel's first request, before any other is served. Returns 0 or a negative
 * errno. */
MUST_CHECK int negotiation_run(void);

/* Serves a request that fuse_session_receive_buf() has read, or tells the kernel to do without its
 * kind. Safe on any thread. */
void negotiation_dispatch(const struct fuse_buf *buffer);
