/* The directory's inode is believed over the copies in its parts. An entry is stored in its right
 * place before it leaves the wrong one, so an interrupted repair leaves it in both. */
#include "tools/fsck/parts.h"

#include "layout/parts.h"
#include "tools/fsck/problems.h"

static bool has_entries_in_parts(const struct node *directory)
{
	const struct entry *entry;

	LL_FOREACH(directory->entries, entry)
		if (entry->holder != directory)
			return true;
	return false;
}

/* Parts that are in use stay: the directory may by now be too large to spread again. */
static void check_part_count(struct model *model, struct node *directory)
{
	struct inode *inode = &directory->inode;
	uint32_t count = parts_count_for(inode->number, model->store->target_count);
	bool has_spread =
		inode->part_count > 0 ||
		(directory->has_parts && (directory->rebuilt || has_entries_in_parts(directory)));

	PROBLEM_CORRECT(model, PROBLEM_WRONG_PART_COUNT, directory, part_count,
			has_spread && count > 1 ? count : 0);
	inode->flags &= ~(uint32_t)INODE_SPREAD;
	inode->flags |= inode->part_count ? INODE_SPREAD : 0;
}

static struct node *part_of(struct model *model, const struct node *directory, uint32_t index)
{
	return model_node(model, part_number(directory->inode.number, index));
}

static void recall_policy(struct model *model, struct node *directory)
{
	for (uint32_t i = 0; i < directory->inode.part_count; i++)
		if (S_ISDIR(part_of(model, directory, i)->inode.mode))
			directory->inode.policy = part_of(model, directory, i)->inode.policy;
}

static bool have_same_copies(const struct inode *a, const struct inode *b)
{
	return a->mode == b->mode && a->gid == b->gid && a->flags == b->flags &&
	       a->xattr_count == b->xattr_count && a->part_count == b->part_count &&
	       a->policy.strip_bytes == b->policy.strip_bytes &&
	       a->policy.object_count == b->policy.object_count &&
	       a->policy.local == b->policy.local;
}

static bool are_equal(struct blob a, struct blob b)
{
	return a.bytes == b.bytes && (a.bytes == 0 || memcmp(a.data, b.data, a.bytes) == 0);
}

/* The problem is the directory's, so that a check of a store in use sees when that has changed. */
static void check_copies(struct model *model, const struct node *directory, struct node *part)
{
	uint32_t target = inode_home(part->inode.number);
	bool has_same_acl = are_equal(part->default_acl, directory->default_acl);
	struct inode right = part->inode;

	part_copy_inherited(&right, &directory->inode);
	right.flags |= INODE_SPREAD;
	right.part_count = directory->inode.part_count;
	if (has_same_acl && have_same_copies(&part->inode, &right))
		return;
	if (!part->rebuilt && !directory->rebuilt)
		problem_add(model, PROBLEM_WRONG_COPIES, directory)->target = target;
	if (!has_same_acl)
		model_order(model, target,
			    (struct repair){REPAIR_PUT_DEFAULT_ACL, right.number,
					    .default_acl = directory->default_acl});
	part->inode = right;
	part->dirty = true;
}

static void check_part(struct model *model, const struct node *directory, uint32_t index)
{
	struct node *part = part_of(model, directory, index);

	if (!S_ISDIR(part->inode.mode)) {
		problem_add(model, PROBLEM_MISSING_PART, directory)->target =
			inode_home(part->inode.number);
		part->inode = part_new(&directory->inode, index);
		part->dirty = part->rebuilt = true;
	}
	check_copies(model, directory, part);
}

/* An entry, among those of its directory. */
struct place {
	struct entry *entry;
	struct node *right_holder;
};

static bool is_misplaced(const struct place *place)
{
	return place->entry->holder != place->right_holder;
}

/* Of those with one name, the one that clients find comes first. */
static int by_name(const void *a, const void *b)
{
	const struct place *left = a, *right = b;
	int order = strcmp(left->entry->name, right->entry->name);

	return order ? order : is_misplaced(left) - is_misplaced(right);
}

/* `kept` is another entry with the same name, or NULL. */
static void move_entry(struct model *model, const struct place *place, const struct entry *kept)
{
	struct entry *entry = place->entry;
	bool loses_name = kept && kept->node != entry->node;
	struct problem *problem = problem_add(
		model, loses_name ? PROBLEM_DUPLICATE_NAME : PROBLEM_MISPLACED_ENTRY, entry->node);

	problem->entry = entry;
	problem->target = inode_home(entry->holder->inode.number);
	model_order_entry(model, REPAIR_DROP_ENTRY, entry);
	entry->node->recounted |= loses_name;
	entry->dropped = kept != NULL;
	entry->holder = place->right_holder;
	if (!kept)
		model_order_entry(model, REPAIR_PUT_ENTRY, entry);
}

static void check_places(struct model *model, struct node *directory)
{
	struct array *places = array_new(sizeof(struct place));
	const struct entry *kept = NULL;
	const struct place *place;
	struct entry *entry;
	bool any_misplaced = false;

	LL_FOREACH(directory->entries, entry)
		any_misplaced |= is_misplaced(array_add(
			places,
			&(struct place){entry, model_holder(model, directory, entry->name)}));
	if (!any_misplaced)
		array_clear(places);
	array_sort(places, by_name);
	ARRAY_FOREACH(places, place) {
		if (kept && strcmp(kept->name, place->entry->name) != 0)
			kept = NULL;
		if (is_misplaced(place))
			move_entry(model, place, kept);
		kept = kept ? kept : place->entry;
	}
	array_free(places);
}

static void check_directory(struct model *model, struct node *directory)
{
	check_part_count(model, directory);
	if (directory->rebuilt)
		recall_policy(model, directory);
	for (uint32_t i = 0; i < directory->inode.part_count; i++)
		check_part(model, directory, i);
	if (directory->inode.part_count > 0 || has_entries_in_parts(directory))
		check_places(model, directory);
}

/* Its entries have been moved, or are problems of the tree. */
static void drop_if_stray(struct model *model, struct node *part)
{
	const struct inode *directory = &part->whole->inode;
	uint64_t number = part->inode.number;

	if (!part->inode.mode && !part->has_inode_values)
		return;
	if (S_ISDIR(directory->mode) && part_index(number) < directory->part_count)
		return;
	problem_add(model, PROBLEM_STRAY_PART, part);
	model_drop_inode(model, part);
}

void parts_check(struct model *model)
{
	struct node *node;

	NODES_FOREACH(model, node)
		if (!node->whole && !node->is_orphan && S_ISDIR(node->inode.mode))
			check_directory(model, node);
	NODES_FOREACH(model, node)
		if (node->whole)
			drop_if_stray(model, node);
}
