/* A plain list: a hold lasts about as long as a sync, so there are few. */
#include "server/metadata/holds.h"

#include "layout/wire/frame.h"
#include "server/common/self.h"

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

static int check(uint64_t inode, bool entry, const char *name, uint32_t *culprit)
{
	const struct hold *hold;

	DL_FOREACH(holds, hold)
		for (uint32_t i = 0; i < hold->plan->step_count; i++) {
			const struct step *step = &hold->plan->steps[i];

			if (step->inode == inode && (step->kind == STEP_ENTRY) == entry &&
			    (!name || strcmp(step->entry.name, name) == 0)) {
				*culprit = hold->waits_for;
				return STATUS_LATER;
			}
		}
	return 0;
}

int hold_check_inode(uint64_t inode, uint32_t *culprit)
{
	return check(inode, false, NULL, culprit);
}

int hold_check_entry(uint64_t directory, const char *name, uint32_t *culprit)
{
	return check(directory, true, name, culprit);
}
