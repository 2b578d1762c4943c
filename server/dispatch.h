/* From a decoded request to its handler. */
#pragma once

#include "server/net/call.h"

/* Checks that the caller may ask this, and serves it. Returns the reply's status. Waits. */
int dispatch(struct call *call);
