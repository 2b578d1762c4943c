/* The mount that a rank runs for its host. */
#pragma once

#include "server/launch/assignment.h"
#include "server/launch/supervisor.h"

/* Returns once the store is mounted at the launch's mount path, and notes in the view whether it
 * was already, or else what it hides. Clears dead mounts there first. Returns 0 or a negative errno
 * with a failure(). */
MUST_CHECK int mounting_ensure(struct supervisor *supervisor, struct launch *launch,
			       struct view *view);

/* Moves the word of this host's mounts that ended unflushed to their log, so that `weft down`
 * answers only for those since this start. */
void mounting_log_unflushed(const struct store *store);
