/* What the steps of a plan mean. Each function acts on those steps that fall to this target. */
#pragma once

#include "server/net/call.h"

/* Returns 0 if the steps can be applied, and can be for as long as the plan holds them; or
 * STATUS_LATER if one is held by another, or was planned on what is no longer so; or else why the
 * change is refused. */
MUST_CHECK int steps_check(struct call *call, const struct plan *plan);

/* Adds the steps on names and inodes to the batch. */
void steps_apply(const struct plan *plan);

/* Carries out the steps on objects, durably. They cannot be refused, and may be repeated. Waits. */
MUST_CHECK int steps_apply_to_objects(const struct plan *plan);
