/* Running a program to its end. */
#pragma once

#include "layout/base.h"

#define PROGRAM_TIMEOUT_MS 60000

/* Returns 0, or a negative errno with a failure() that has the start of what it printed. */
MUST_CHECK int program_run(const char *const *argv);
