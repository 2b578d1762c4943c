/* The hosts that PBS, LSF or Grid Engine has given to the job that this process is in. */
#pragma once

#include "tools/launch/hosts.h"

/* Fills an empty list, or leaves it empty outside such a job. Returns 0 or a negative errno with a
 * failure(). */
MUST_CHECK int allocation_read(struct hosts *hosts);
