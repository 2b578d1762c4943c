/* The event loop. */
#pragma once

#include "layout/base.h"

/* Runs a function as the first fiber, until it returns. Returns its result. */
int loop_run(int (*run)(void));

/* Keeps the loop from sleeping for a moment. */
void loop_expect_work(void);

/* Waits for as long as the loop does not sleep, or a moment, until something in memory is ready.
 * Returns whether it is. */
bool loop_look_out(bool (*is_ready)(const void *context), const void *context);

bool loop_uses_io_uring(void);
