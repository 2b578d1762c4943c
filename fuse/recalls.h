/* What the mount does to give up a cache lease that a daemon has recalled. */
#pragma once

void recalls_start(void);

/* Gives up all leases. Call it when no request is served any more, and before the session ends. */
void recalls_stop(void);
