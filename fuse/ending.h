/* What a mount does between SIGTERM and its end. For the main thread. */
#pragma once

#include "layout/base.h"

/* From now on a write is accepted only once the daemons have it: SIGKILL may come at any time. */
void ending_begin(void);

/* Delivers what is still buffered, and says whether the mount's users are gone. */
bool ending_is_due(uint64_t last_request_ms);
