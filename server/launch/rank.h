/* The life of one rank. */
#pragma once

#include "server/launch/launch.h"

/* Runs one rank until all that it started has stopped, and sets has_started once the start has
 * succeeded on every rank. Returns the exit status. */
int rank_run(struct launch *launch, bool *has_started);
