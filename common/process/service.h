/* What a daemon and a mount both do to their process. */
#pragma once

#include "layout/base.h"

#include <signal.h>

/* SIGINT and SIGHUP stop a service now. SIGTERM is a scheduler's warning to the whole job, after
 * which the job still needs its files. */
#define SERVICE_STOP_SIGNAL SIGINT

/* Schedulers send SIGUSR1 and SIGUSR2 to a whole job as well, for programs that expect them. */
void service_ignore_warnings(void);

/* Does that, allows as many descriptors as the system does, and turns SIGTERM, SIGINT and SIGHUP
 * into a descriptor that becomes readable. Call it before starting any thread. Returns that
 * descriptor, or a negative errno with a failure(). */
MUST_CHECK int service_prepare(void);

/* Waits for a signal on that descriptor, and returns its number. */
int service_take_signal(int signal_fd);
