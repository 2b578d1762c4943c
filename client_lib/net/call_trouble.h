/* Why a call has failed, in words. */
#pragma once

#include "client_lib/net/call.h"

/* Lasts until the thread's next call of it. */
const char *call_trouble(const struct call *call);

/* Records as a failure(), and returns, the error of a call that a daemon is to blame for. */
int call_blame(const struct call *call, int error);
