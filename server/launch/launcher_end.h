/* What a rank does when its launcher asks it to stop, after the start. */
#pragma once

#include "server/launch/assignment.h"
#include "server/launch/supervisor.h"

/* Ends or stops the rank's children, unless the launcher may be ending only because it has lost a
 * host. Takes as long as the launch's time-out at most, and tends the children meanwhile. */
void launcher_end_handle(struct supervisor *supervisor, const struct launch *launch,
			 const struct assignment *assignment, const struct view *views);
