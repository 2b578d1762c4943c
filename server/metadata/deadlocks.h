/* Finding cycles of owners who wait for each other's locks, at any homes. */
#pragma once

#include "server/net/call.h"

/* Looks for cycles in the background, for as long as some waiter here may be part of one. */
void deadlocks_watch(void);

handler handle_list_waits;
