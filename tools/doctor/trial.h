/* A small MPI-IO job under the user's own MPI, on a store that is made for it. */
#pragma once

#include "layout/base.h"

/* Returns 0 if the job took the native path, or else a negative errno with a failure(): -ENOPKG if
 * there is no mpicc. The job names its file by a mount or, without one, by a weft: path. Changes
 * this process's environment as `weft run` does. */
MUST_CHECK int trial_run(bool mounts);
