/* Running an MPI program on this host. */
#pragma once

#include "layout/base.h"

/* Runs command, a program's path and its arguments up to a NULL, on that many ranks under the
 * mpirun in PATH, as root too and on few cores. The ranks start in / with this process's
 * environment, and their output goes to output_fd (0 means none). Returns 0 if all exit with 0 in
 * time, or else a negative errno with a failure() that has the start of their standard error. */
MUST_CHECK int mpirun_here(uint32_t ranks, const char *const *command, int output_fd,
			   uint32_t timeout_ms);
