/* The threads that read the kernel's requests and serve them. */
#pragma once

#include "layout/base.h"

/* Serves until the file system is unmounted, or stop_fd becomes readable; then waits for the
 * requests under way. Returns 0 or a negative errno. */
MUST_CHECK int loop_serve(int stop_fd);

/* Waits briefly for the RELEASE requests being served. Returns whether any were of late. */
bool loop_await_releases(void);
