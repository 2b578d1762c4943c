/* Which ranks are aggregators, and which calls are worth combining. Pure. */
#pragma once

#include "engine/file.h"

/* What the hints come to, for one rank and one direction. Neighbouring ranks form groups, and the
 * first of each is its aggregator. */
struct plan {
	enum setting setting;
	int ranks;
	int groups;
	int aggregator;      /* of this rank's group */
	int members;         /* likewise, with the aggregator */
	uint64_t slot_bytes; /* the room that an aggregator has for each member's part */
	uint64_t strip_bytes;
	uint64_t targets;
};

/* A call of all the ranks, as far as an agreement can tell. */
struct outline {
	uint64_t ranks;   /* from the first that has data to the last; 0 if none has */
	uint64_t targets; /* the most that one rank touches */
	uint64_t start;   /* of a range of the file that holds all the data */
	uint64_t end;
};

struct plan plan_make(const struct hints *hints, enum direction direction, int rank, int ranks);

/* Whether any call through this view could be combined. */
bool plan_may_pay(const struct plan *plan, const struct view *view);

/* The most data and regions that a rank may have, if it touches this many targets. */
uint64_t plan_bytes_max(const struct plan *plan, uint64_t targets);
uint64_t plan_regions_max(const struct plan *plan, uint64_t targets);

uint64_t plan_count_targets(const struct plan *plan, const struct weft_region *regions,
			    size_t count);

/* Whether to combine a call in which every rank is within those limits. */
bool plan_pays(const struct plan *plan, const struct outline *outline);
