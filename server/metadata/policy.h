/* Layout policies: what a directory passes on, and what a request wishes for. */
#pragma once

#include "layout/inode.h"

/* Overrides the fields of a policy that the wish sets. */
void policy_override(struct layout_policy *policy, struct layout_policy wish);

/* The layout that a policy gives a file on this store. */
struct striping policy_striping(struct layout_policy policy, uint32_t first_target);
