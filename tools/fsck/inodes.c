/* Inodes, their values and objects. An inode's size may be above its objects', where it ends in a
 * hole, and below them while it is marked as written or unsettled. */
#include "tools/fsck/inodes.h"

#include "common/base/clock.h"
#include "tools/fsck/problems.h"

#include <unistd.h>

/* An object remembers its file's layout, unless only its file is left. The longest is then taken
 * for the first of a default layout. Returns false if there was more than one to choose from. */
static bool recall_striping(const struct store *store, const struct node *node,
			    struct striping *striping)
{
	const struct object *object, *longest = NULL;
	uint32_t count = 0;

	LL_FOREACH(node->objects, object) {
		*striping = object->found.striping;
		if (striping->kind)
			return true;
		if (!longest || object->found.length > longest->found.length)
			longest = object;
		count++;
	}
	*striping = (struct striping){
		STRIPING_ROUND_ROBIN,
		count > 1 ? MIN(MAX(count, store_policy(store).object_count), store->target_count)
			  : 1,
		longest ? longest->target : inode_home(node->inode.number), store->target_count,
		store->stripe_size};
	return count <= 1;
}

void inode_rebuild(struct model *model, struct node *node, uint32_t type)
{
	struct timestamp now = clock_timestamp();
	uint32_t rights = S_ISLNK(type) ? ACCESSPERMS : S_IRUSR | S_IWUSR;

	node->inode = (struct inode){
		.number = node->inode.number,
		.mode = type | rights | (S_ISDIR(type) ? S_IXUSR : 0),
		.uid = getuid(),
		.gid = getgid(),
		/* Shared counters may be among the values, and a file's allocation is not known. */
		.flags = (node->has_inode_values ? INODE_COUNTED : 0) |
			 (S_ISREG(type) ? INODE_UNSETTLED : 0),
		.accessed = now,
		.modified = now,
		.changed = now,
		.object_bound = 1,
		.policy = store_policy(model->store),
	};
	if (S_ISREG(type) && !recall_striping(model->store, node, &node->inode.striping))
		problem_add(model, PROBLEM_UNKNOWN_LAYOUT, node);
	node->dirty = node->rebuilt = true;
}

static bool has_data(const struct node *node)
{
	const struct object *object;

	LL_FOREACH(node->objects, object)
		if (object->found.has_data || object->found.unreadable)
			return true;
	return false;
}

/* The type that a lost inode must have had, or 0 if nothing is left of it that is worth one. */
static uint32_t type_of_remains(const struct model *model, const struct node *node)
{
	if (inode_home(node->inode.number) >= model->store->target_count || !node->inode.number)
		return 0;
	if (node->entries || node->inode.number == INODE_ROOT ||
	    (node->inode_values.acl_flags & INODE_DEFAULT_ACL) ||
	    (node->has_parts && (node->name || node->has_inode_values)))
		return S_IFDIR;
	if (has_data(node))
		return S_IFREG;
	if (node->inode_values.symlink_bytes)
		return S_IFLNK;
	if (node->inode_values.xattr_count)
		return node->name && S_ISDIR(node->name->type) ? S_IFDIR : S_IFREG;
	return 0;
}

static void drop_object(struct model *model, const struct node *node, const struct object *object)
{
	model_order(model, object->target, (struct repair){REPAIR_DROP_OBJECT, node->inode.number});
}

/* Whatever leads to a node that is left without an inode is a problem of the tree. */
static void salvage(struct model *model, struct node *node)
{
	uint32_t type = type_of_remains(model, node);
	const struct object *object;

	if (type && (node->name || type == S_IFDIR || type == S_IFLNK))
		problem_add(model, PROBLEM_MISSING_INODE, node);
	else if (!node->name && node->objects)
		problem_add(model, PROBLEM_ORPHANED_OBJECT, node);
	else if (!node->name && node->has_inode_values)
		problem_add(model, PROBLEM_ORPHANED_XATTRS, node);
	if (type) {
		inode_rebuild(model, node, type);
		return;
	}
	LL_FOREACH(node->objects, object)
		drop_object(model, node, object);
	if (node->has_inode_values)
		model_drop_inode(model, node);
}

/* What a file's objects say of it. */
struct reach {
	uint64_t size;
	uint64_t epoch;
	uint32_t object_bound;
};

static void check_object(struct model *model, struct node *node, const struct object *object,
			 struct reach *reach)
{
	const struct striping *striping = &node->inode.striping;
	uint32_t index = S_ISREG(node->inode.mode) ? striping_object_on(striping, object->target)
						   : TARGETS_MAX;

	if (index == TARGETS_MAX || index >= striping->object_count) {
		problem_add(model, PROBLEM_MISPLACED_OBJECT, node)->target = object->target;
		drop_object(model, node, object);
		return;
	}
	if (object->found.unreadable) {
		uint64_t length = striping_bytes_below(striping, index, node->inode.size);

		problem_add(model, PROBLEM_UNREADABLE_OBJECT, node)->target = object->target;
		model_order(
			model, object->target,
			(struct repair){REPAIR_MEND, node->inode.number, .object.length = length});
	}
	/* The remains of writes that were never synced, which the next write clears away. */
	if (object->is_stray && object->found.predates_cut && !node->rebuilt)
		return;
	if (object->is_stray && !node->rebuilt)
		problem_add(model, PROBLEM_UNRECORDED_OBJECT, node)->target = object->target;
	if (object->is_stray)
		model_order(model, object->target,
			    (struct repair){REPAIR_ADOPT, node->inode.number});
	reach->size = MAX(reach->size, striping_file_size(striping, index, object->found.length));
	reach->epoch = MAX(reach->epoch, object->found.epoch);
	reach->object_bound = MAX(reach->object_bound, index + 1);
}

/* Holes cannot be told from data any more, so all that a lost object may have held is lost. */
static void mark_losses(struct model *model, const struct inode *inode, uint64_t size)
{
	for (uint32_t index = 0; index < inode->object_bound; index++) {
		uint32_t target = striping_target(&inode->striping, index);
		struct found_object lost = {inode->epoch,
					    striping_bytes_below(&inode->striping, index, size),
					    .striping = inode->striping};

		if (target < model->store->target_count && model->after[target].rebuilding &&
		    lost.length > 0)
			model_order(model, target,
				    (struct repair){REPAIR_LOSE, inode->number, .object = lost});
	}
}

/* The size of a file whose inode is lost. If it may have gone on in a strip that is lost too, that
 * strip is added, so that reading ends in an error and not at a false end. */
static uint64_t infer_size(const struct model *model, const struct striping *striping,
			   uint64_t reach)
{
	uint32_t next = striping_target(striping, striping_locate(striping, reach).object);
	bool may_go_on = reach % striping->strip_bytes == 0 && next < model->store->target_count &&
			 model->after[next].rebuilding && range_fits(reach, striping->strip_bytes);

	return reach + (may_go_on ? striping->strip_bytes : 0);
}

static void check_objects(struct model *model, struct node *node)
{
	struct inode *inode = &node->inode;
	struct reach reach = {inode->size, inode->epoch, inode->object_bound};
	const struct object *object;

	LL_FOREACH(node->objects, object)
		check_object(model, node, object, &reach);
	if (!S_ISREG(inode->mode))
		return;
	if (node->rebuilt && reach.size > 0) {
		reach.size = infer_size(model, &inode->striping, reach.size);
		reach.object_bound = MAX(reach.object_bound,
					 striping_objects_below(&inode->striping, reach.size));
	}
	if (node->rebuilt || !(inode->flags & (INODE_WRITING | INODE_UNSETTLED)))
		PROBLEM_CORRECT(model, PROBLEM_WRONG_SIZE, node, size, reach.size);
	PROBLEM_CORRECT(model, PROBLEM_WRONG_EPOCH, node, epoch, reach.epoch);
	PROBLEM_CORRECT(model, PROBLEM_WRONG_BOUND, node, object_bound, reach.object_bound);
	mark_losses(model, inode, reach.size);
}

static void check_inode_values(struct model *model, struct node *node)
{
	if (S_ISLNK(node->inode.mode) && node->inode_values.symlink_bytes == 0) {
		problem_add(model, PROBLEM_EMPTY_SYMLINK, node);
		model_drop_inode(model, node);
		node->condemned = true;
		return;
	}
	if (S_ISLNK(node->inode.mode))
		PROBLEM_CORRECT(model, PROBLEM_WRONG_SIZE, node, size,
				node->inode_values.symlink_bytes);
	PROBLEM_CORRECT(model, PROBLEM_WRONG_XATTR_COUNT, node, xattr_count,
			node->inode_values.xattr_count);
	PROBLEM_CORRECT(model, PROBLEM_WRONG_ACL_FLAGS, node, flags,
			(node->inode.flags & ~(uint32_t)INODE_ACLS) | node->inode_values.acl_flags);
}

void inodes_check(struct model *model)
{
	struct node *node;

	node = model_node(model, INODE_ROOT);
	node->is_orphan = false;
	if (!S_ISDIR(node->inode.mode))
		node->inode.mode = 0;
	NODES_FOREACH(model, node) {
		if (node->whole)
			check_objects(model, node);
		if (node->is_orphan || node->whole)
			continue;
		if (!node->inode.mode)
			salvage(model, node);
		if (node->inode.mode) {
			check_objects(model, node);
			check_inode_values(model, node);
		}
	}
}
