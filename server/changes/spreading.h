/* Spreading a directory over its parts, and the changes that must then reach them all. */
#pragma once

#include "server/changes/coordinator.h"

/* Spreads a directory of this target, unless it has spread, or has nowhere to. Waits. Returns
 * -EFBIG if it has more entries than one change can move. */
MUST_CHECK int spreading_spread(uint64_t number, uint32_t *blocked_on);

/* Has it spread in the background, if it has grown large. */
void spreading_consider(uint64_t number);
bool spreading_is_under_way(uint64_t directory);

/* change_run() for a plan that begins by storing an inode, and may go on with its attribute. */
MUST_CHECK int spreading_run_update(struct call *call, struct plan *plan, bool sets_modified);

/* change_run() for a plan that takes a name from the victim, if there is one. */
MUST_CHECK int spreading_run_removal(struct call *call, struct plan *plan, struct referent victim,
				     handler *vet);
