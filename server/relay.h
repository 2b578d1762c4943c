/* Passes requests to this daemon's copier: a `weft` process that copies files for `weft cp
 * --all-hosts` and `weft stage-out`. The daemon starts it when needed, and reads none of them. */
#pragma once

#include "server/net/call.h"

/* With `resumes`, the store's stage-out goes on unasked. */
void relay_start(bool resumes);

handler handle_relay;
