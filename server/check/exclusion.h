/* Keeps clients away from a target while fsck.weft repairs it, and from a replacement until its
 * losses are marked: they would read as zeros before that. */
#pragma once

#include "server/net/call.h"

/* Returns 0 if the call may be served; STATUS_LATER during a repair; or -EIO. */
MUST_CHECK int exclusion_admit(const struct call *call);

/* Whether the caller has had the target to itself ever since it asked for that. */
bool exclusion_is_held_by(const struct call *call);

handler handle_inspect;
