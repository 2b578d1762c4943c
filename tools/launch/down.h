/* All that `weft down` does, for a command that has more to do afterwards. */
#pragma once

#include "tools/launch/store_hosts.h"
#include "tools/launch/turn.h"

/* Takes a turn that is zeroed, and stops the store. The caller ends the turn, also on failure.
 * Returns 0 or a negative errno with a failure(). */
MUST_CHECK int down_take(const struct store *store, const struct store_hosts *given,
			 struct turn *turn);
