/* The messages between the members of a group and their aggregator. */
#pragma once

#include "engine/combining/part.h"
#include "engine/combining/plan.h"

/* Gives an aggregator its buffer, which the file keeps. Returns false if there is no memory. */
bool exchange_reserve(struct file *file, const struct plan *plan);

/* Has the aggregator move a part, which must fit its slot. Every rank of the file calls it. The
 * part is left with the bytes that were moved. An empty one cannot fail. */
int exchange_run(struct file *file, const struct plan *plan, enum direction direction,
		 struct part *part);
