/* How many scans and repairs a daemon works on at once. */
#pragma once

#include "server/net/call.h"

/* Serves a call once it is its turn, unless its caller has gone by then. Waits. */
MUST_CHECK int turns_serve(struct call *call, handler *serve);
