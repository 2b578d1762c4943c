/* The check of data: which bytes of which files read as errors. */
#pragma once

#include "tools/fsck/model.h"

/* Has the daemons check the blocks of their suspect objects, or with `scrub` of all, and adds the
 * problems and orders to a model whose names have been checked. What is known to be lost comes as
 * PROBLEM_LOST_DATA. Returns 0, or a negative errno with a failure(). */
MUST_CHECK int bad_ranges_check(struct model *model, struct weft *client, bool scrub);
