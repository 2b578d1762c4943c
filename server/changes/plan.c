/* Adds steps to plans. */
#include "server/changes/plan.h"

#include "common/base/clock.h"
#include "common/net/auth.h"
#include "server/runtime/this_daemon.h"

void plan_renew_id(struct plan *plan)
{
	static uint64_t last_id;

	plan->id = last_id = last_id ? last_id + 1 : random_id();
}

void plan_init(struct plan *plan)
{
	plan_renew_id(plan);
	plan->coordinator = this_daemon.target;
	plan->time = clock_timestamp();
	plan->step_count = 0;
}

static struct step *plan_step(struct plan *plan, enum step_kind kind, uint64_t inode)
{
	assert(plan->step_count < STEPS_MAX);
	plan->steps[plan->step_count] = (struct step){kind, inode};
	return &plan->steps[plan->step_count++];
}

void plan_entry(struct plan *plan, uint64_t directory, const char *name, struct referent before,
		struct referent after)
{
	struct entry_step *entry = &plan_step(plan, STEP_ENTRY, directory)->entry;

	memcpy(entry->name, name, strlen(name) + 1);
	entry->before = before;
	entry->after = after;
}

void plan_put(struct plan *plan, const struct inode *inode, struct blob symlink)
{
	plan_step(plan, STEP_PUT, inode->number)->put = (struct put_step){*inode, symlink};
}

void plan_links(struct plan *plan, uint64_t inode, int64_t change, uint64_t new_parent)
{
	plan_step(plan, STEP_LINKS, inode)->links = (struct links_step){change, new_parent};
}

void plan_xattr(struct plan *plan, uint64_t inode, const char *name, const struct blob *value)
{
	struct xattr_step *xattr = &plan_step(plan, STEP_XATTR, inode)->xattr;

	memcpy(xattr->name, name, strlen(name) + 1);
	xattr->removes = !value;
	xattr->value = value ? *value : (struct blob){0};
}

void plan_parts(struct plan *plan, const struct parts_step *parts)
{
	plan_step(plan, STEP_PARTS, parts->directory.number)->parts = *parts;
}

void *plan_keep_values(struct plan *plan)
{
	struct blob *blobs[2 * STEPS_MAX];
	size_t count = 0, bytes = 0;

	for (struct step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
		if (step->kind == STEP_XATTR)
			blobs[count++] = &step->xattr.value;
		if (step->kind == STEP_PARTS) {
			blobs[count++] = &step->parts.default_acl;
			blobs[count++] = &step->parts.entries;
		}
	}
	for (size_t i = 0; i < count; i++)
		bytes += blobs[i]->bytes;
	if (bytes == 0)
		return NULL;

	char *values = allocate(bytes), *next = values;

	for (size_t i = 0; i < count; next += blobs[i++]->bytes)
		if (blobs[i]->bytes > 0)
			blobs[i]->data = memcpy(next, blobs[i]->data, blobs[i]->bytes);
	return values;
}

void plan_truncate(struct plan *plan, const struct inode *inode)
{
	plan_step(plan, STEP_TRUNCATE, inode->number)->truncate = (struct truncate_step){
		inode->striping, inode->object_bound, inode->epoch, inode->size};
}
