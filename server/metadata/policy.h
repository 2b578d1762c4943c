/* Layout policies: what a directory passes on, and what a request wishes for. */
#pragma once

#include "layout/inode.h"

/* Overrides the fields of a policy that the wish sets. */
void policy_override(struct layout_policy *policy, struct layout_policy wish);

/* The layout that a policy gives a file on this store. */
struct striping policy_striping(struct layout_policy policy, uint32_t first_target);

/* Each gives the next target in its own turn, passing over those that are away: for a new file's
 * first object, and for a new directory. */
uint32_t policy_next_first_target(void);
uint32_t policy_next_home(void);
