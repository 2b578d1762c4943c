/* Making, updating and removing the part that a directory has here. */
#include "server/changes/part_steps.h"

#include "common/store/cookies.h"
#include "layout/parts.h"
#include "server/db/db.h"
#include "server/db/space.h"
#include "server/db/state.h"
#include "server/metadata/cache_leases.h"
#include "server/metadata/contention.h"
#include "server/metadata/entries.h"
#include "server/metadata/holds.h"
#include "server/metadata/inode_values.h"
#include "server/metadata/inodes.h"
#include "server/runtime/this_daemon.h"

/* What has the entries here until the step is applied, or 0. */
static uint64_t present_holder(const struct parts_step *step)
{
	if (step->action != PARTS_MAKE)
		return part_on(&step->directory, this_daemon.target);
	return inode_is_here(step->directory.number) ? step->directory.number : 0;
}

int part_step_check(struct call *call, const struct parts_step *step)
{
	uint64_t number = present_holder(step);
	struct inode part;
	int error = number ? hold_check_entry(number, NULL, &call->blocked_on) : 0;

	if (error || step->action == PARTS_MAKE)
		return error ? error : space_for_names();
	if (step->action == PARTS_REMOVE && number && inode_get(number, &part) == 0)
		return part.entry_count ? -ENOTEMPTY : 0;
	return 0;
}

/* No reply tells the client that asked what has become of the parts. */
int part_step_admit(struct call *call, const struct parts_step *step)
{
	uint64_t number = present_holder(step);

	return number ? cache_leases_admit_against_all(call, number,
						       CACHE_ATTRIBUTES | CACHE_WRITES)
		      : 0;
}

static void move_entries(const struct parts_step *step, struct inode *part)
{
	uint64_t directory = step->directory.number;
	struct codec entries;

	for (codec_init_decoder(&entries, step->entries); codec_has_more(&entries);) {
		struct entry entry;

		codec_entry_record(&entries, &entry);
		if (entries.error)
			break;
		if (inode_is_here(directory))
			entry_put(directory, entry.name, (struct referent){0});
		if (part->number !=
		    part_for_cookie(directory, part->part_count,
				    cookie_of_name(this_daemon.store->id, entry.name)))
			continue;
		entry_put(part->number, entry.name, entry.referent);
		part->entry_count++;
		part->links += S_ISDIR(entry.referent.type);
	}
}

void part_step_apply(const struct parts_step *step, struct timestamp time)
{
	uint64_t number = part_on(&step->directory, this_daemon.target);
	struct xattr_step acl = {XATTR_DEFAULT_ACL, step->default_acl.bytes == 0,
				 step->default_acl};
	struct inode part;

	state_require(FEATURE_SPREAD);
	contention_forget(present_holder(step));
	if (!number || (step->action != PARTS_MAKE && inode_get(number, &part) != 0))
		return;
	if (step->action == PARTS_REMOVE) {
		inode_values_delete(&part);
		inode_delete(number);
		return;
	}
	if (step->action == PARTS_MAKE) {
		part = part_new(&step->directory, part_index(number));
		move_entries(step, &part);
		totals.inodes++;
	} else if (step->action == PARTS_UPDATE_WITH_TIME) {
		part.modified = step->directory.modified;
		inode_touch(&part, time);
	}
	part_copy_inherited(&part, &step->directory);
	inode_values_change_xattr(number, &acl);
	inode_put(&part);
}
