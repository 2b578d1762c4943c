/* Whether io_uring can be used: by this build, on this kernel, and by the user's wish. */
#pragma once

#include "layout/base.h"

struct io_uring;

/* Both return 0, or a negative errno with a failure() that gives the reason and the remedy. */
MUST_CHECK int ring_check(void);

/* Only in a build with HAVE_LIBURING. */
MUST_CHECK int ring_open(struct io_uring *ring, unsigned entries);
