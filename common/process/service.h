/* What a daemon and a mount both do to their process. */
#pragma once

#include "layout/base.h"

/* Allows as many descriptors as the system does, and turns SIGTERM, SIGINT and SIGHUP into a
 * descriptor that becomes readable. Call it before starting any thread. Returns that descriptor,
 * or a negative errno with a failure(). */
MUST_CHECK int service_prepare(void);
