/* Brings a running store's copies to where they are wanted. Functions return 0 or a negative errno
 * with a failure(). */
#pragma once

#include "tools/resize/planning.h"

/* Fails if the hosts that stay are too few, or lack the room. Changes nothing, and needs no maps.
 */
MUST_CHECK int moving_check(struct survey *survey, const struct wishes *wishes);

/* Puts the wishes into the maps. The daemons then do the rest, whether or not this process lives.
 */
MUST_CHECK int moving_begin(struct survey *survey, const struct wishes *wishes);

/* Calls begin with the turn to start the store, and every target up. If that returns 1, it shows
 * the daemons' progress until they are done, and chooses anew for a host that is lost or fills up
 * meanwhile. Other commands may have their turns by then. It returns -ENOSPC if no host has room.
 */
MUST_CHECK int moving_run(struct survey *survey, const struct wishes *wishes,
			  int (*begin)(void *context, struct survey *survey), void *context);
