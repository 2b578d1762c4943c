/* The event loop. */
#pragma once

#include "layout/base.h"

/* Runs a function as the first fiber, until it returns. Returns its result. */
int loop_run(int (*run)(void));

/* Keeps the loop from sleeping for a moment. */
void loop_expect_work(void);

bool loop_uses_io_uring(void);
