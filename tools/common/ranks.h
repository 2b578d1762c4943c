/* One launch of weftd's ranks. */
#pragma once

#include "tools/common/start.h"
#include "tools/common/survey.h"

#include <sys/types.h>

/* Launches ranks for the targets that did not answer the survey, and for the mounts. Returns the
 * process id of their mpirun once they are ready, or a negative errno with a failure(). */
MUST_CHECK pid_t ranks_launch(const struct survey *survey, const struct start *start);

/* Stops the ranks of an mpirun that this process launched. */
void ranks_end(const struct store *store, pid_t mpirun);
