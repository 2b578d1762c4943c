/* Turns the flaws of objects into ranges of files. */
#include "tools/fsck/bad_ranges.h"

#include "tools/fsck/problems.h"
#include "tools/fsck/progress.h"

static const enum problem_kind problem_of[] = {
	[FLAW_MISSING] = PROBLEM_MISSING_OBJECT,
	[FLAW_SHORT] = PROBLEM_SHORT_OBJECT,
	[FLAW_BAD] = PROBLEM_BAD_BLOCKS,
};

static void take_flaw(void *context, uint32_t target, const struct finding *finding)
{
	struct model *model = context;
	struct node *node = model_find(model, finding->number);
	struct object *object;

	/* A file that is newer than the model, or on its way out. */
	if (!node || node->is_orphan || !S_ISREG(node->inode.mode) ||
	    striping_object_on(&node->inode.striping, target) >= node->inode.striping.object_count)
		return;
	LL_SEARCH_SCALAR(node->objects, object, target, target);
	if (!object)
		return;
	if (!object->flaws)
		object->flaws = array_new(sizeof(finding->flaw));

	struct found_flaw *last = utarray_back(object->flaws);

	if (last && last->kind == finding->flaw.kind && last->end == finding->flaw.start)
		last->end = finding->flaw.end;
	else
		array_add(object->flaws, &finding->flaw);
	if (finding->flaw.kind != FLAW_LOST)
		model_order(model, target,
			    (struct repair){REPAIR_ACCEPT, finding->number, .flaw = finding->flaw});
}

/* Adds an object's flaws of one kind, a strip at a time. Returns whether it has any. */
static bool add_ranges(struct problem *problem, const struct object *object, enum flaw kind)
{
	const struct striping *striping = &problem->node->inode.striping;
	uint32_t index = striping_object_on(striping, object->target);
	const struct found_flaw *flaw;
	size_t listed = 0;
	bool any = false;

	ARRAY_FOREACH(object->flaws, flaw) {
		if (flaw->kind != kind)
			continue;
		any = true;
		problem->bytes += flaw->end - flaw->start;
		for (uint64_t at = flaw->start; at < flaw->end && listed < RANGES_MAX; listed++) {
			uint64_t start = striping_file_offset(striping, index, at);
			uint64_t bytes =
				MIN(striping_locate(striping, start).run_bytes, flaw->end - at);

			array_add(problem->ranges, &(struct range){start, start + bytes});
			at += bytes;
		}
	}
	return any;
}

static int by_start(const void *a, const void *b)
{
	const struct range *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

/* Keeps the first RANGES_MAX, and joins those that touch. */
static void tidy_ranges(struct problem *problem)
{
	UT_array *joined = array_new(sizeof(struct range));
	struct range *range, *last = NULL;
	size_t taken = 0;

	array_sort(problem->ranges, by_start);
	ARRAY_FOREACH(problem->ranges, range) {
		if (taken++ == RANGES_MAX)
			break;
		if (last && last->end == range->start)
			last->end = range->end;
		else
			last = array_add(joined, range);
	}
	array_free(problem->ranges);
	problem->ranges = joined;
}

/* For one object, or for all of a file's if `only` is NULL. */
static void add_problem(struct model *model, const struct node *node, const struct object *only,
			enum flaw kind)
{
	struct problem problem = {only ? problem_of[kind] : PROBLEM_LOST_DATA,
				  only ? only->target : NO_TARGET, node->inode.number,
				  .ranges = array_new(sizeof(struct range)), .node = node};
	const struct object *object;
	bool any = false;

	LL_FOREACH(node->objects, object)
		if (object->flaws && (!only || object == only))
			any |= add_ranges(&problem, object, kind);
	tidy_ranges(&problem);
	if (any)
		array_add(model->problems, &problem);
	else
		problem_fini(&problem);
}

static void check_node(struct model *model, const struct node *node)
{
	struct object *object;
	bool flawed = false;

	LL_FOREACH(node->objects, object) {
		for (enum flaw kind = FLAW_MISSING; object->flaws && kind <= FLAW_BAD; kind++)
			add_problem(model, node, object, kind);
		if (object->found.suspect && !object->flaws)
			model_order(model, object->target,
				    (struct repair){REPAIR_TRUST, node->inode.number});
		flawed |= object->flaws != NULL;
	}
	if (flawed)
		add_problem(model, node, NULL, FLAW_LOST);
}

/* Drops the flaws of an earlier scan, and returns how many bytes this one has before it. */
static uint64_t prepare(struct model *model, bool scrub)
{
	struct object *object;
	struct node *node;
	uint64_t bytes = 0;

	NODES_FOREACH(model, node)
		LL_FOREACH(node->objects, object) {
			bytes += scrub || object->found.suspect ? object->found.length : 0;
			array_free(object->flaws);
			object->flaws = NULL;
		}
	return bytes;
}

int flaws_check(struct model *model, struct weft *client, bool scrub)
{
	const struct node *node;

	progress_begin("Scrubbing", prepare(model, scrub));

	int error = scan_all(client, scrub ? SUBJECT_BLOCKS : SUBJECT_SUSPECTS, take_flaw, model);

	progress_end();
	if (error)
		return error;
	NODES_FOREACH(model, node)
		if (!node->is_orphan && S_ISREG(node->inode.mode))
			check_node(model, node);
	problems_name(model->problems);
	return 0;
}
