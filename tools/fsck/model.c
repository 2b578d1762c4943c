/* Loads the model, and finds paths in it. */
#include "tools/fsck/model.h"

#include "common/base/failure.h"
#include "common/store/cookies.h"
#include "layout/parts.h"
#include "tools/fsck/progress.h"

#include <inttypes.h>
#include <stdio.h>

#define PATH_BYTES_MAX (2 * PATH_MAX)
#define PATH_START_BYTES 32 /* for "#INODE" */

struct orphan_range {
	uint64_t first, count;
};

void model_init(struct model *model, const struct store *store, struct array *problems)
{
	*model = (struct model){
		.store = store,
		.orphan_ranges = array_new(sizeof(struct orphan_range)),
		.problems = problems,
		.orders = array_new(sizeof(struct order)),
	};
}

static void node_free(struct node *node)
{
	struct entry *entry, *next_entry;
	struct object *object, *next_object;

	LL_FOREACH_SAFE(node->entries, entry, next_entry)
		free(entry);
	LL_FOREACH_SAFE(node->objects, object, next_object) {
		array_free(object->bad_ranges);
		free(object);
	}
	free((void *)node->default_acl.data);
	free(node);
}

void model_fini(struct model *model)
{
	while (model->nodes.count > 0)
		node_free(hash_take_first(&model->nodes));
	array_free(model->orphan_ranges);
	array_free(model->orders);
	array_free(model->problems);
}

struct node *model_find(const struct model *model, uint64_t number)
{
	return hash_find(&model->nodes, &number, sizeof(number));
}

static struct node *find_or_add(struct model *model, uint64_t number)
{
	struct node *node = model_find(model, number);
	const struct orphan_range *range;

	if (node)
		return node;
	node = allocate(sizeof(*node));
	node->inode.number = number;
	ARRAY_FOREACH(model->orphan_ranges, range)
		node->is_orphan |= number - range->first < range->count;
	HASH_ADD(&model->nodes, node, inode.number);
	return node;
}

struct node *model_node(struct model *model, uint64_t number)
{
	struct node *node = find_or_add(model, number);

	if (inode_is_part(number) && !node->whole)
		node->whole = find_or_add(model, part_directory(number));
	return node;
}

struct node *model_holder(struct model *model, const struct node *directory, const char *name)
{
	return model_node(model,
			  part_for_cookie(directory->inode.number, directory->inode.part_count,
					  cookie_of_name(model->store->id, name)));
}

struct entry *model_add_entry(struct node *holder, const char *name, struct node *node,
			      uint32_t type)
{
	struct node *directory = holder->whole ? holder->whole : holder;
	size_t bytes = strlen(name) + 1;
	struct entry *entry = allocate(sizeof(*entry) + bytes);

	*entry = (struct entry){directory, node, holder, type};
	memcpy(entry->name, name, bytes);
	LL_PREPEND(directory->entries, entry);
	node->name = entry;
	return entry;
}

void model_order(struct model *model, uint32_t target, struct repair repair)
{
	array_add(model->orders, &(struct order){target, repair});
}

void model_order_entry(struct model *model, enum repair_kind kind, const struct entry *entry)
{
	uint64_t holder = entry->holder->inode.number;
	struct repair repair = {kind, holder,
				.entry.referent = {entry->node->inode.number, entry->type}};

	memcpy(repair.entry.name, entry->name, strlen(entry->name));
	if (inode_home(holder) < model->store->target_count)
		model_order(model, inode_home(holder), repair);
	entry->holder->recounted = true;
}

void model_drop_inode(struct model *model, struct node *node)
{
	uint32_t home = inode_home(node->inode.number);

	if (home < model->store->target_count)
		model_order(model, home, (struct repair){REPAIR_DROP_INODE, node->inode.number});
	node->inode.mode = 0;
}

static void take_orphan(void *context, uint32_t target, const struct finding *finding)
{
	struct model *model = context;

	model->counted[target].orphans++;
	if (finding->orphan_count == 1)
		model_node(model, finding->number)->is_orphan = true;
	else
		array_add(model->orphan_ranges,
			  &(struct orphan_range){finding->number, finding->orphan_count});
}

static void take_inode(void *context, uint32_t target, const struct finding *finding)
{
	struct model *model = context;
	struct node *node = model_node(model, finding->number);

	model->counted[target].inodes++;
	node->inode = finding->inode;
	node->inode.number = finding->number;
	node->is_orphan &= node->inode.links == 0;
	if (node->whole)
		node->whole->has_parts = true;
	progress_add(1);
}

static void take_entry(void *model, uint32_t target, const struct finding *finding)
{
	const struct found_entry *entry = &finding->entry;

	(void)target;
	model_add_entry(model_node(model, finding->number), entry->name,
			model_node(model, entry->referent.inode), entry->referent.type);
	progress_add(1);
}

static void take_inode_values(void *model, uint32_t target, const struct finding *finding)
{
	struct node *node = model_node(model, finding->number);

	(void)target;
	node->inode_values = finding->inode_values;
	node->has_inode_values = true;
}

static bool shares_default_acl(const struct node *node)
{
	return (node->whole || node->has_parts || node->inode.part_count > 0) &&
	       (node->inode_values.acl_flags & INODE_DEFAULT_ACL);
}

static void take_default_acl(void *model, uint32_t target, const struct finding *finding)
{
	struct node *node = model_find(model, finding->number);
	struct blob acl = finding->default_acl;

	(void)target;
	if (node && shares_default_acl(node) && !node->default_acl.data && acl.bytes > 0)
		node->default_acl =
			(struct blob){memcpy(allocate(acl.bytes), acl.data, acl.bytes), acl.bytes};
}

/* Few stores need this scan. */
static int load_default_acls(struct model *model, struct weft *client)
{
	const struct node *node;

	NODES_FOREACH(model, node)
		if (shares_default_acl(node))
			return scan_all(client, SUBJECT_DEFAULT_ACLS, take_default_acl, model);
	return 0;
}

static struct object *add_object(struct model *model, uint32_t target,
				 const struct finding *finding)
{
	struct node *node = model_node(model, finding->number);
	struct object *object = allocate(sizeof(*object));

	object->target = target;
	object->found = finding->object;
	LL_PREPEND(node->objects, object);
	return object;
}

static void take_object(void *context, uint32_t target, const struct finding *finding)
{
	struct model *model = context;

	model->counted[target].object_bytes += add_object(model, target, finding)->found.length;
	progress_add(1);
}

static void take_stray(void *model, uint32_t target, const struct finding *finding)
{
	add_object(model, target, finding)->is_stray = true;
}

/* Orphans come first. All that the reaper takes away during the later scans is then excused. */
static const struct {
	enum subject subject;
	finding_taker *take;
} scans[] = {
	{SUBJECT_ORPHANS, take_orphan}, {SUBJECT_INODES, take_inode},
	{SUBJECT_ENTRIES, take_entry},  {SUBJECT_INODE_VALUES, take_inode_values},
	{SUBJECT_OBJECTS, take_object}, {SUBJECT_UNKNOWN_FILES, take_stray},
};

/* All that leads to a target which the settings leave out would look like damage. */
static int check_target_count(const struct model *model)
{
	const struct node *node;

	NODES_FOREACH(model, node)
		if (S_ISREG(node->inode.mode) &&
		    node->inode.striping.ring_size > model->store->target_count)
			return failure(-EINVAL,
				       "%s/weft.conf has 'targets = %u', but its files were made "
				       "with 'targets = %u'; put the line back",
				       model->store->path, model->store->target_count,
				       node->inode.striping.ring_size);
	return 0;
}

int model_load(struct model *model, struct weft *client)
{
	uint64_t inodes = 0;
	int error = inspect_all(client, false, model->before);

	for (uint32_t target = 0; target < model->store->target_count; target++)
		inodes += model->before[target].inodes;
	progress_begin("Checking", 3 * inodes); /* most have one entry and one object */
	for (size_t i = 0; i < ARRAY_LENGTH(scans) && !error; i++)
		error = scan_all(client, scans[i].subject, scans[i].take, model);
	if (!error)
		error = load_default_acls(model, client);
	progress_end();
	if (!error)
		error = check_target_count(model);
	return error ? error : inspect_all(client, false, model->after);
}

bool model_changed_while_read(const struct model *model)
{
	for (uint32_t target = 0; target < model->store->target_count; target++) {
		const struct inspection *before = &model->before[target];
		const struct inspection *after = &model->after[target];

		if (before->run != after->run || before->edits != after->edits ||
		    before->object_bytes != after->object_bytes)
			return true;
	}
	return false;
}

static bool has_stored_name(const struct node *node)
{
	return node->inode.number != INODE_ROOT && node->name && !node->name->planned;
}

/* Built from its end. One that is too long starts at the highest directory that fits. */
char *entry_path(const struct entry *entry)
{
	char path[PATH_BYTES_MAX], start[PATH_START_BYTES] = "";
	char *first = path + sizeof(path) - 1;
	const struct node *top;

	*first = '\0';
	do {
		size_t bytes = strlen(entry->name);

		first -= bytes + 1;
		first[0] = '/';
		memcpy(first + 1, entry->name, bytes);
		top = entry->directory;
		entry = top->name;
	} while (has_stored_name(top) && first - path > NAME_BYTES_MAX + PATH_START_BYTES);
	if (top->inode.number != INODE_ROOT)
		first -= snprintf(start, sizeof(start), "#%" PRIu64, top->inode.number);
	memcpy(first, start, strlen(start)); /* NOLINT(bugprone-not-null-terminated-result) */
	return copy_text(first);
}

char *node_path(const struct node *node)
{
	char start[PATH_START_BYTES];

	if (node->whole)
		node = node->whole;
	if (has_stored_name(node))
		return entry_path(node->name);
	snprintf(start, sizeof(start), "#%" PRIu64, node->inode.number);
	return copy_text(node->inode.number == INODE_ROOT ? "/" : start);
}
