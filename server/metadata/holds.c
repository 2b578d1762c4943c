/* A plain list: a hold lasts about as long as a sync, so there are few. */
#include "server/metadata/holds.h"

#include "layout/parts.h"
#include "layout/wire/frame.h"
#include "server/runtime/this_daemon.h"

struct condition hold_released;

static struct hold *holds;

void hold_take(struct hold *hold)
{
	DL_APPEND(holds, hold);
}

void hold_release(struct hold *hold)
{
	DL_DELETE(holds, hold);
	condition_broadcast(&hold_released);
}

struct query {
	uint64_t inode;
	bool entry;
	const char *name;
	bool only_in_doubt;
};

static bool matches(const struct step *step, struct query query)
{
	if (step->kind == STEP_PARTS)
		return step->inode == part_directory(query.inode);
	return step->inode == query.inode && (step->kind == STEP_ENTRY) == query.entry &&
	       (!query.name || strcmp(step->entry.name, query.name) == 0);
}

static int check(struct query query, uint32_t *blocked_on)
{
	const struct hold *hold;

	DL_FOREACH(holds, hold)
		for (uint32_t i = 0; i < hold->plan->step_count; i++)
			if (matches(&hold->plan->steps[i], query) &&
			    (hold->in_doubt || !query.only_in_doubt)) {
				*blocked_on = hold->waits_for;
				return STATUS_LATER;
			}
	return 0;
}

int hold_check_inode(uint64_t inode, uint32_t *blocked_on)
{
	return check((struct query){inode}, blocked_on);
}

int hold_check_entry(uint64_t directory, const char *name, uint32_t *blocked_on)
{
	return check((struct query){directory, true, name}, blocked_on);
}

int hold_check_listing(uint64_t directory, uint32_t *blocked_on)
{
	return check((struct query){directory, true, .only_in_doubt = true}, blocked_on);
}
