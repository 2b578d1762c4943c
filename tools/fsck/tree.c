/* Walks the directories from the root, and then from each one that is left over, after giving that
 * a name in lost+found. A directory keeps the name by which it is first reached. */
#include "tools/fsck/tree.h"

#include "layout/parts.h"
#include "tools/fsck/inodes.h"
#include "tools/fsck/problems.h"

#include <inttypes.h>
#include <stdio.h>

#define LOST_AND_FOUND "lost+found"

struct walk {
	struct model *model;
	struct node *root;
	/* Entries that lead to directories, and wait their turn: those that agree with the parent
	 * in the inode go first. */
	struct array *agreeing, *others;
	struct node *lost_and_found; /* NULL until it is needed */
	struct array *taken_names;   /* in it, before this check; sorted */
};

static bool is_live(const struct node *node)
{
	return node->inode.mode && !node->is_orphan && !node->whole;
}

static bool is_directory(const struct node *node)
{
	return is_live(node) && S_ISDIR(node->inode.mode);
}

static void drop_entry(struct model *model, struct entry *entry, enum problem_kind reason)
{
	if (!entry->node->condemned)
		problem_add(model, reason, entry->node)->entry = entry;
	model_order_entry(model, REPAIR_DROP_ENTRY, entry);
	entry->dropped = entry->node->recounted = true;
}

static void check_entry(struct model *model, struct entry *entry)
{
	struct node *node = entry->node;

	if (!is_directory(entry->directory)) {
		drop_entry(model, entry, PROBLEM_STRAY_ENTRY);
	} else if (!is_live(node)) {
		drop_entry(model, entry, PROBLEM_DANGLING_ENTRY);
	} else {
		node->names++;
		node->name = entry;
	}
	if (entry->dropped || entry->type == (node->inode.mode & S_IFMT))
		return;
	problem_add(model, PROBLEM_WRONG_TYPE, node)->entry = entry;
	entry->type = node->inode.mode & S_IFMT;
	model_order_entry(model, REPAIR_PUT_ENTRY, entry);
}

static bool lies_beneath(const struct node *directory, const struct node *top)
{
	while (directory != top && directory->inode.number != INODE_ROOT)
		directory = directory->name->directory;
	return directory == top;
}

static void enter(struct walk *walk, struct node *directory)
{
	struct entry *entry;

	directory->reached = true;
	LL_FOREACH(directory->entries, entry)
		if (!entry->dropped && is_directory(entry->node))
			array_add(entry->node->inode.parent == directory->inode.number
					  ? walk->agreeing
					  : walk->others,
				  &entry);
}

static struct entry *take_next(struct walk *walk)
{
	struct array *stack = walk->agreeing->count ? walk->agreeing : walk->others;
	struct entry **last = array_last(stack);

	if (!last)
		return NULL;
	stack->count--;
	return *last;
}

static void walk_from(struct walk *walk, struct node *top)
{
	struct entry *entry;

	enter(walk, top);
	while ((entry = take_next(walk)))
		if (entry->node->reached) {
			drop_entry(walk->model, entry,
				   lies_beneath(entry->directory, entry->node)
					   ? PROBLEM_CYCLE
					   : PROBLEM_EXTRA_NAME);
		} else {
			entry->node->name = entry;
			enter(walk, entry->node);
		}
}

static void plan_entry(struct model *model, struct node *directory, const char *name,
		       struct node *node)
{
	struct entry *entry = model_add_entry(model_holder(model, directory, name), name, node,
					      node->inode.mode & S_IFMT);

	entry->planned = node->recounted = true;
	node->names++;
	model_order_entry(model, REPAIR_PUT_ENTRY, entry);
}

/* With a number that the root's target has not given out, and is told to skip. */
static struct node *make_lost_and_found(struct walk *walk, const char *name)
{
	struct model *model = walk->model;
	uint64_t number = model->after[0].next_counter;

	while (model_find(model, number))
		number++;

	struct node *node = model_node(model, number);

	model_order(model, 0, (struct repair){REPAIR_SKIP_NUMBERS, number + 1});
	inode_rebuild(model, node, S_IFDIR);
	plan_entry(model, walk->root, name, node);
	node->reached = true;
	return node;
}

/* A dropped one only if there is no other. */
static struct entry *find_entry(const struct node *directory, const char *name)
{
	struct entry *entry, *found = NULL;

	LL_FOREACH(directory->entries, entry)
		if (strcmp(entry->name, name) == 0 && (!found || found->dropped))
			found = entry;
	return found;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* If something else has that name, it is lost+found.1, and so on. */
static void open_lost_and_found(struct walk *walk)
{
	char name[32] = LOST_AND_FOUND;
	const struct entry *entry;

	for (unsigned n = 1; (entry = find_entry(walk->root, name)) &&
			     (entry->dropped || !is_directory(entry->node));
	     n++)
		snprintf(name, sizeof(name), LOST_AND_FOUND ".%u", n);
	walk->lost_and_found = entry ? entry->node : make_lost_and_found(walk, name);
	LL_FOREACH(walk->lost_and_found->entries, entry)
		array_add(walk->taken_names, &(const char *){entry->name});
	array_sort(walk->taken_names, compare_names);
}

static void attach(struct walk *walk, struct node *node)
{
	char name[48];
	int length = snprintf(name, sizeof(name), "#%" PRIu64, node->inode.number);

	if (!walk->lost_and_found)
		open_lost_and_found(walk);
	for (unsigned n = 1;
	     array_contains(walk->taken_names, &(const char *){name}, compare_names); n++)
		snprintf(name + length, sizeof(name) - (size_t)length, ".%u", n);
	if (!node->rebuilt)
		problem_add(walk->model, PROBLEM_UNATTACHED_INODE, node);
	plan_entry(walk->model, walk->lost_and_found, name, node);
	if (is_directory(node))
		walk_from(walk, node);
}

/* Above a directory that has a name and was not reached, there is a cycle. */
static struct node *find_cycle_above(struct node *directory)
{
	for (; !directory->climbed; directory = directory->name->directory)
		directory->climbed = true;
	return directory;
}

static void check_holder(struct model *model, const struct node *directory, struct node *holder)
{
	uint64_t entry_count = 0, subdirectories = 0;
	const struct entry *entry;

	LL_FOREACH(directory->entries, entry)
		if (!entry->dropped && entry->holder == holder) {
			entry_count++;
			subdirectories += S_ISDIR(entry->type);
		}
	PROBLEM_CORRECT(model, PROBLEM_WRONG_LINKS, holder, links, 2 + subdirectories);
	PROBLEM_CORRECT(model, PROBLEM_WRONG_ENTRY_COUNT, holder, entry_count, entry_count);
}

static void check_counts(struct model *model, struct node *node)
{
	if (!is_directory(node)) {
		PROBLEM_CORRECT(model, PROBLEM_WRONG_LINKS, node, links, node->names);
		return;
	}
	check_holder(model, node, node);
	for (uint32_t i = 0; i < node->inode.part_count; i++) {
		struct node *part = model_node(model, part_number(node->inode.number, i));

		check_holder(model, node, part);
		PROBLEM_CORRECT(model, PROBLEM_WRONG_PARENT, part, parent, node->inode.number);
	}
	PROBLEM_CORRECT(model, PROBLEM_WRONG_PARENT, node, parent,
			node->inode.number == INODE_ROOT ? INODE_ROOT
							 : node->name->directory->inode.number);
}

void tree_check(struct model *model)
{
	struct walk walk = {model, model_node(model, INODE_ROOT), array_new(sizeof(struct entry *)),
			    array_new(sizeof(struct entry *)),
			    .taken_names = array_new(sizeof(char *))};
	struct entry *entry;
	struct node *node;

	NODES_FOREACH(model, node)
		LL_FOREACH(node->entries, entry)
			if (!entry->dropped)
				check_entry(model, entry);
	walk_from(&walk, walk.root);
	NODES_FOREACH(model, node)
		if (is_live(node) && node->names == 0 && node != walk.root)
			attach(&walk, node);
	NODES_FOREACH(model, node)
		if (is_directory(node) && !node->reached)
			attach(&walk, find_cycle_above(node));
	NODES_FOREACH(model, node)
		if (is_live(node))
			check_counts(model, node);
	array_free(walk.taken_names);
	array_free(walk.agreeing);
	array_free(walk.others);
}
