/* Turns the bad ranges of objects into ranges of files. */
#include "tools/fsck/bad_ranges.h"

#include "tools/fsck/problems.h"
#include "tools/fsck/progress.h"

static const enum problem_kind problem_of[] = {
	[BAD_RANGE_MISSING] = PROBLEM_MISSING_OBJECT,
	[BAD_RANGE_SHORT] = PROBLEM_SHORT_OBJECT,
	[BAD_RANGE_CORRUPT] = PROBLEM_BAD_BLOCKS,
};

static void take_bad_range(void *context, uint32_t target, const struct finding *finding)
{
	struct model *model = context;
	struct node *node = model_find(model, finding->number);
	struct object *object;

	/* A file that is newer than the model, or on its way out. */
	if (!node || node->is_orphan || !S_ISREG(node->inode.mode) ||
	    striping_object_on(&node->inode.striping, target) >= node->inode.striping.object_count)
		return;
	LL_FOREACH(node->objects, object)
		if (object->target == target)
			break;
	if (!object)
		return;
	if (!object->bad_ranges)
		object->bad_ranges = array_new(sizeof(finding->bad_range));

	struct found_bad_range *last = array_last(object->bad_ranges);

	if (last && last->kind == finding->bad_range.kind && last->end == finding->bad_range.start)
		last->end = finding->bad_range.end;
	else
		array_add(object->bad_ranges, &finding->bad_range);
	if (finding->bad_range.kind != BAD_RANGE_LOST)
		model_order(model, target,
			    (struct repair){REPAIR_ACCEPT, finding->number,
					    .bad_range = finding->bad_range});
}

/* Adds an object's bad ranges of one kind, a strip at a time. Returns whether it has any. */
static bool add_ranges(struct problem *problem, const struct object *object, enum bad_range kind)
{
	const struct striping *striping = &problem->node->inode.striping;
	uint32_t index = striping_object_on(striping, object->target);
	const struct found_bad_range *bad_range;
	size_t listed = 0;
	bool any = false;

	ARRAY_FOREACH(object->bad_ranges, bad_range) {
		if (bad_range->kind != kind)
			continue;
		any = true;
		problem->bytes += bad_range->end - bad_range->start;
		for (uint64_t at = bad_range->start; at < bad_range->end && listed < RANGES_MAX;
		     listed++) {
			uint64_t start = striping_file_offset(striping, index, at);
			uint64_t bytes = MIN(striping_locate(striping, start).run_bytes,
					     bad_range->end - at);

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
	struct array *joined = array_new(sizeof(struct range));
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
			enum bad_range kind)
{
	struct problem problem = {only ? problem_of[kind] : PROBLEM_LOST_DATA,
				  only ? only->target : NO_TARGET, node->inode.number,
				  .ranges = array_new(sizeof(struct range)), .node = node};
	const struct object *object;
	bool any = false;

	LL_FOREACH(node->objects, object)
		if (object->bad_ranges && (!only || object == only))
			any |= add_ranges(&problem, object, kind);
	tidy_ranges(&problem);
	if (any)
		array_add(model->problems, &problem);
	else
		array_free(problem.ranges);
}

static void check_node(struct model *model, const struct node *node)
{
	struct object *object;
	bool has_bad_range = false;

	LL_FOREACH(node->objects, object) {
		for (enum bad_range kind = BAD_RANGE_MISSING;
		     object->bad_ranges && kind <= BAD_RANGE_CORRUPT; kind++)
			add_problem(model, node, object, kind);
		if (object->found.suspect && !object->bad_ranges)
			model_order(model, object->target,
				    (struct repair){REPAIR_TRUST, node->inode.number});
		has_bad_range |= object->bad_ranges != NULL;
	}
	if (has_bad_range)
		add_problem(model, node, NULL, BAD_RANGE_LOST);
}

/* Drops the bad ranges of an earlier scan, and returns how many bytes this one has before it. */
static uint64_t prepare(struct model *model, bool scrub)
{
	struct object *object;
	struct node *node;
	uint64_t bytes = 0;

	NODES_FOREACH(model, node)
		LL_FOREACH(node->objects, object) {
			bytes += scrub || object->found.suspect ? object->found.length : 0;
			array_free(object->bad_ranges);
			object->bad_ranges = NULL;
		}
	return bytes;
}

int bad_ranges_check(struct model *model, struct weft *client, bool scrub)
{
	const struct node *node;

	progress_begin("Scrubbing", prepare(model, scrub));

	int error =
		scan_all(client, scrub ? SUBJECT_BLOCKS : SUBJECT_SUSPECTS, take_bad_range, model);

	progress_end();
	if (error)
		return error;
	NODES_FOREACH(model, node)
		if (!node->is_orphan && S_ISREG(node->inode.mode))
			check_node(model, node);
	problems_name(model->problems);
	return 0;
}
