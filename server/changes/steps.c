/* The precondition and the effect of each kind of step. */
#include "server/changes/steps.h"

#include "common/store/cookies.h"
#include "layout/parts.h"
#include "server/changes/part_steps.h"
#include "server/db/db.h"
#include "server/db/space.h"
#include "server/metadata/cache_leases.h"
#include "server/metadata/contention.h"
#include "server/metadata/entries.h"
#include "server/metadata/holds.h"
#include "server/metadata/inode_values.h"
#include "server/metadata/inodes.h"
#include "server/metadata/reaper.h"
#include "server/objects/resize.h"
#include "server/runtime/this_daemon.h"

static int check_entry(struct call *call, const struct step *step)
{
	const struct entry_step *entry = &step->entry;
	struct inode directory;
	struct referent found;
	int error = hold_check_entry(step->inode, entry->name, &call->blocked_on);

	if (!error)
		error = inode_get(step->inode, &directory);
	if (error)
		return error;
	if (!S_ISDIR(directory.mode))
		return -ENOTDIR;
	if (inode_has_parts(&directory))
		return STATUS_SPREAD;
	if (directory.part_count &&
	    step->inode != part_for_cookie(directory.parent, directory.part_count,
					   cookie_of_name(this_daemon.store->id, entry->name)))
		return -EINVAL;
	if (!entry_get(step->inode, entry->name, &found))
		return -ENOSPC;
	if (found.inode != entry->before.inode) {
		call->blocked_on = this_daemon.target;
		return STATUS_LATER;
	}
	return found.inode ? 0 : space_for_names();
}

static void apply_entry(const struct step *step, struct timestamp time)
{
	struct referent before = step->entry.before, after = step->entry.after;
	struct inode directory;

	if (before.inode == after.inode || inode_get(step->inode, &directory) != 0)
		return;
	entry_put(step->inode, step->entry.name, after);
	directory.entry_count += (uint64_t)(after.inode != 0) - (uint64_t)(before.inode != 0);
	directory.links += (uint32_t)S_ISDIR(after.type) - (uint32_t)S_ISDIR(before.type);
	if (contention_steady_us(directory.number) == 0) {
		directory.modified = time;
		inode_touch(&directory, time);
		if (!inode_is_part(directory.number) &&
		    hold_check_inode(directory.number, &(uint32_t){0}) == 0 &&
		    hold_check_entry(directory.number, NULL, &(uint32_t){0}) == 0)
			contention_begin_step(directory.number);
	}
	inode_put(&directory);
}

static void apply_put(const struct step *step)
{
	struct inode inode = step->put.inode, previous;
	bool exists = inode_get(step->inode, &previous) == 0;

	totals.inodes += !exists;
	/* A plan may have come over the wire, which does not say. */
	inode.has_later_fields = exists && previous.has_later_fields;
	if (step->put.symlink.bytes > 0)
		inode_values_put_symlink(step->inode, step->put.symlink);
	inode_put(&inode);
	if (!exists && (inode.flags & INODE_LINKABLE) && inode.links == 0)
		reaper_adopt(inode.number);
}

static int check_removal(struct call *call, const struct plan *plan, const struct inode *directory)
{
	if (inode_has_parts(directory) && plan->steps[plan->step_count - 1].kind != STEP_PARTS)
		return STATUS_HAS_PARTS;
	return directory->entry_count
		       ? -ENOTEMPTY
		       : hold_check_entry(directory->number, NULL, &call->blocked_on);
}

static int check_links(struct call *call, const struct plan *plan, const struct step *step)
{
	int64_t change = step->links.change;
	struct inode inode;

	/* An entry that damage has left without its inode can still be removed. */
	if (inode_get(step->inode, &inode) != 0)
		return change > 0 ? -ESTALE : 0;
	if (change > 0 && S_ISDIR(inode.mode))
		return -EPERM;
	if (change > 0 && inode.links == 0 && !(inode.flags & INODE_LINKABLE))
		return -ENOENT;
	if (change > 0 && inode.links >= LINKS_MAX)
		return -EMLINK;
	return change < 0 && S_ISDIR(inode.mode) ? check_removal(call, plan, &inode) : 0;
}

static void apply_links(const struct step *step, struct timestamp time)
{
	struct inode inode;

	if (inode_get(step->inode, &inode) != 0 || (inode.links == 0 && step->links.change <= 0))
		return;
	if (inode.links == 0)
		reaper_release(inode.number);
	inode.flags &= ~(uint32_t)INODE_LINKABLE;
	if (step->links.change < 0 && S_ISDIR(inode.mode)) {
		inode_values_delete(&inode);
		inode_delete(inode.number);
		return;
	}
	inode.links += (uint32_t)step->links.change;
	if (step->links.new_parent)
		inode.parent = step->links.new_parent;
	inode_touch(&inode, time);
	inode_put(&inode);
	if (inode.links == 0)
		reaper_adopt(inode.number);
}

static int admit_step(struct call *call, const struct step *step)
{
	bool is_plain_entry = step->kind == STEP_ENTRY && !S_ISDIR(step->entry.before.type) &&
			      !S_ISDIR(step->entry.after.type);
	bool takes_name = step->kind == STEP_LINKS && step->links.change <= 0;
	bool may_be_new = step->kind == STEP_PUT || step->kind == STEP_XATTR;
	struct inode inode = {0};

	if (step->kind == STEP_PARTS)
		return part_step_admit(call, &step->parts);
	if (!inode_is_here(step->inode))
		return 0;
	if (is_plain_entry)
		return cache_leases_admit_entry(call, step->inode);
	if (inode_get(step->inode, &inode) != 0 && may_be_new)
		return 0;
	return cache_leases_admit(call, step->inode,
				  CACHE_ATTRIBUTES | (takes_name ? CACHE_NAMES : 0) |
					  (S_ISDIR(inode.mode) ? CACHE_WRITES : 0));
}

/* All the recalls go out at once. */
static int admit(struct call *call, const struct plan *plan)
{
	int error = 0;

	for (uint32_t i = 0; i < plan->step_count; i++) {
		int result = admit_step(call, &plan->steps[i]);

		error = result ? result : error;
	}
	return error;
}

int steps_check(struct call *call, const struct plan *plan)
{
	int error = 0;

	for (uint32_t i = 0; i < plan->step_count && !error; i++) {
		const struct step *step = &plan->steps[i];

		if (step->kind == STEP_PARTS)
			error = part_step_check(call, &step->parts);
		if (step->kind == STEP_PARTS || !inode_is_here(step->inode))
			continue;
		error = hold_check_inode(step->inode, &call->blocked_on);
		if (!error && step->kind == STEP_ENTRY)
			error = check_entry(call, step);
		if (!error && step->kind == STEP_LINKS)
			error = check_links(call, plan, step);
	}
	return error ? error : admit(call, plan);
}

void steps_apply(const struct plan *plan)
{
	for (uint32_t i = 0; i < plan->step_count; i++) {
		const struct step *step = &plan->steps[i];

		if (step->kind == STEP_PARTS)
			part_step_apply(&step->parts, plan->time);
		if (!inode_is_here(step->inode))
			continue;
		if (step->kind == STEP_ENTRY)
			apply_entry(step, plan->time);
		else if (step->kind == STEP_PUT)
			apply_put(step);
		else if (step->kind == STEP_LINKS)
			apply_links(step, plan->time);
		else if (step->kind == STEP_XATTR)
			inode_values_change_xattr(step->inode, &step->xattr);
	}
}

int steps_apply_to_objects(const struct plan *plan)
{
	int error = 0;

	for (uint32_t i = 0; i < plan->step_count && !error; i++) {
		const struct truncate_step *cut = &plan->steps[i].truncate;

		if (plan->steps[i].kind != STEP_TRUNCATE)
			continue;

		uint32_t object = striping_object_on(&cut->striping, this_daemon.target);
		if (object < cut->object_bound)
			error = object_truncate(
				plan->steps[i].inode, cut->epoch,
				cut->size == CUT_NOTHING
					? CUT_NOTHING
					: striping_bytes_below(&cut->striping, object, cut->size));
	}
	return error;
}
