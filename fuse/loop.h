/* The threads that read the kernel's requests and serve them. */
#pragma once

#include "layout/base.h"

/* Serves until the file system is unmounted, or a signal on service_prepare()'s descriptor ends
 * it; then waits for the requests under way. Returns 0 or a negative errno. */
MUST_CHECK int loop_serve(int signal_fd);

/* Waits briefly for the RELEASE requests being served. Returns whether any were of late. */
bool loop_await_releases(void);
