/* The mount that a rank runs for its host. */
#pragma once

#include "server/launch/supervisor.h"

/* Returns once the store is mounted at the launch's mount path, whether by a new child or already.
 * Clears dead mounts there first. Returns 0 or a negative errno with a failure(). */
MUST_CHECK int mounting_ensure(struct supervisor *supervisor, struct launch *launch);
