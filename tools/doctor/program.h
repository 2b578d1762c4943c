/* Running a program to its end. Functions return 0, or a negative errno with a failure() that has
 * the start of what it printed. */
#pragma once

#include "tools/launch/launcher.h"

#define PROGRAM_TIMEOUT_MS 60000

MUST_CHECK int program_run(const char *const *argv);

/* Runs it on this host under the mpirun in PATH, and gives the start of what it printed. */
MUST_CHECK int program_run_ranks(const char *const *argv, uint32_t ranks,
				 char said[LAUNCHER_COMPLAINT_MAX]);
