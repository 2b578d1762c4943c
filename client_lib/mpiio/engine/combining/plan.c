/* Weighs the requests that combining saves against the messages and copies that it costs. */
#include "engine/combining/plan.h"

/* With fewer, the wait for each other costs more than the requests. */
#define RANKS_MIN 8
#define MEMBERS_MIN 4

/* "Little": with more for a target, handling it twice costs more than its request. */
#define TARGET_BYTES_MAX (8 << 10)
#define TARGET_REGIONS_MAX 64

/* A rank's message and its reply cost about as much as this many requests. */
#define REQUESTS_PER_MEMBER 2

/* The parts take a quarter of cb_buffer_size. The rest is for sorting and joining them. */
#define BUFFER_SHARES 4

static int first_of_group(int64_t group, int groups, int ranks)
{
	return (int)howmany(group * ranks, groups);
}

struct plan plan_make(const struct hints *hints, enum direction direction, int rank, int ranks)
{
	const uint64_t *values = hints->values;
	int groups = (int)values[HINT_AGGREGATORS];
	int64_t group = (int64_t)rank * groups / ranks;
	int aggregator = first_of_group(group, groups, ranks);
	uint64_t slot_bytes = values[HINT_COMBINE_BYTES] / BUFFER_SHARES / howmany(ranks, groups);

	return (struct plan){
		.setting = values[HINT_COMBINE + direction],
		.ranks = ranks,
		.groups = groups,
		.aggregator = aggregator,
		.members = first_of_group(group + 1, groups, ranks) - aggregator,
		.slot_bytes = slot_bytes - slot_bytes % sizeof(uint64_t),
		.strip_bytes = values[HINT_STRIPE_SIZE],
		.targets = values[HINT_STRIPE_COUNT],
	};
}

bool plan_may_pay(const struct plan *plan, const struct view *view)
{
	if (plan->setting != AUTOMATIC)
		return plan->setting == ENABLE && plan->groups < plan->ranks;
	if (plan->ranks < RANKS_MIN || plan->ranks / plan->groups < MEMBERS_MIN ||
	    plan->targets <= REQUESTS_PER_MEMBER)
		return false;
	/* One run that covers a large strip is not little, and a shorter one is two requests. */
	return !datatype_is_dense(view->filetype) || plan->strip_bytes <= TARGET_BYTES_MAX;
}

uint64_t plan_bytes_max(const struct plan *plan, uint64_t targets)
{
	return plan->setting == ENABLE ? plan->slot_bytes : targets * TARGET_BYTES_MAX;
}

uint64_t plan_regions_max(const struct plan *plan, uint64_t targets)
{
	return plan->setting == ENABLE ? plan->slot_bytes / sizeof(struct weft_region)
				       : targets * TARGET_REGIONS_MAX;
}

uint64_t plan_count_targets(const struct plan *plan, const struct weft_region *regions,
			    size_t count)
{
	bool touched[WEFT_TARGETS_MAX] = {0};
	uint64_t found = 0;

	for (size_t i = 0; i < count && found < plan->targets; i++) {
		uint64_t last = (regions[i].offset + regions[i].bytes - 1) / plan->strip_bytes;

		for (uint64_t strip = regions[i].offset / plan->strip_bytes;
		     strip <= last && found < plan->targets; strip++) {
			found += !touched[strip % plan->targets];
			touched[strip % plan->targets] = true;
		}
	}
	return found;
}

bool plan_pays(const struct plan *plan, const struct outline *outline)
{
	if (outline->ranks == 0 || plan->setting == ENABLE)
		return outline->ranks > 0;

	uint64_t strips =
		(outline->end - 1) / plan->strip_bytes - outline->start / plan->strip_bytes + 1;
	uint64_t groups = howmany(outline->ranks * plan->groups, plan->ranks);
	uint64_t direct = outline->ranks * outline->targets;
	uint64_t combined = groups * MIN(strips, plan->targets);

	return direct >= 2 * combined &&
	       direct - combined >= (uint64_t)plan->ranks * REQUESTS_PER_MEMBER;
}
