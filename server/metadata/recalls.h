/* The long poll on which a mount renews its cache leases, hears of recalls and answers them. */
#pragma once

#include "server/net/call.h"

/* For a daemon that stops: no poll waits from now on. */
void recalls_end_polls(void);

handler handle_recalls;
