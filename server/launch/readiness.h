/* Waiting for a rank's daemons to serve. After a crash that can take long, since a daemon first
 * recovers its database. Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "server/launch/supervisor.h"

/* Starts the supervisor's daemons, and leaves a call for each to answer once it serves. */
MUST_CHECK int readiness_begin(struct supervisor *supervisor);

/* Waits for a moment at most. Returns -EINPROGRESS, with no failure(), while an answer is due. */
MUST_CHECK int readiness_check(struct supervisor *supervisor);

/* Stops all children after a start that failed, and returns when they have ended. */
void readiness_abandon(struct supervisor *supervisor);
