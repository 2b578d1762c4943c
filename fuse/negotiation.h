/* Agreeing with the kernel on features. */
#pragma once

#include "fuse/mount.h"

/* Reads and answers the kernel's first request, before any other is served. Returns 0 or a negative
 * errno. */
MUST_CHECK int negotiation_run(void);
