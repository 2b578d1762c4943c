/* How the ranks come to the same choice: whether to combine a call, and whether to ask at all. */
#pragma once

#include "engine/agree.h"
#include "engine/combining/part.h"
#include "engine/combining/plan.h"

/* agree(), on a step that leaves this rank with these hints and this view. It also settles in which
 * directions calls are put to the vote. */
int vote_settle(struct file *file, enum step step, int error, const struct hints *hints,
		const struct view *view);

/* Counts a blocking or split collective call, and says whether all ranks put it to the vote. */
bool vote_is_due(struct file *file, enum direction direction);

/* One agreement. A rank with no part to offer keeps all from combining, as hints that differ do. */
int vote_cast(struct file *file, const struct hints *hints, enum direction direction,
	      const struct part *part, bool *combines);
