/* The words behind an errno. A function that knows more than its return value can say records it
 * here, and whoever reports the error fetches it. One record a thread. */
#pragma once

#include "layout/base.h"

/* Records a message and returns error, which is a negative errno. The arguments may include the
 * result of failure_text(). */
PRINTF_LIKE(2) int failure(int error, const char *format, ...);

/* The recorded message if it was for this error, or else strerror()'s. */
const char *failure_text(int error);

void failure_clear(void);
