/* Builds patterns in normal form, and derives their sizes and bounds with overflow checks. */
#include "layout/datatype/pattern.h"

#include <stdlib.h>

#define LIST_FIRST_CAPACITY 8

static struct shape *shape_share(struct shape *shape)
{
	atomic_fetch_add_explicit(&shape->references, 1, memory_order_relaxed);
	return shape;
}

static void shape_free(struct shape *shape)
{
	if (!shape || atomic_fetch_sub_explicit(&shape->references, 1, memory_order_acq_rel) > 1)
		return;
	if (shape->kind == SHAPE_LIST)
		for (uint64_t i = 0; i < shape->count; i++)
			shape_free(shape->items[i].child);
	shape_free(shape->child);
	free(shape);
}

struct pattern pattern_share(struct pattern pattern)
{
	shape_share(pattern.shape);
	return pattern;
}

void pattern_free(struct pattern *pattern)
{
	shape_free(pattern->shape);
	*pattern = (struct pattern){0};
}

static struct shape plain_shape(uint64_t bytes)
{
	return (struct shape){
		.references = 1,
		.kind = SHAPE_BYTES,
		.ascending = true,
		.monotonic = true,
		.bytes = bytes,
		.high = (int64_t)bytes,
	};
}

static bool shape_fits(const struct shape *shape, int64_t origin)
{
	int64_t ignored;

	return shape->bytes <= INT64_MAX &&
	       !__builtin_sub_overflow(shape->high, shape->low, &ignored) &&
	       !__builtin_add_overflow(origin, shape->low, &ignored) &&
	       !__builtin_add_overflow(origin, shape->high, &ignored);
}

/* Gives a finished BYTES or REPEAT node a home. */
static int pattern_new(const struct shape *model, int64_t origin, struct pattern *result)
{
	if (!shape_fits(model, origin))
		return -EOVERFLOW;
	if (model->depth > SHAPE_DEPTH_MAX)
		return -E2BIG;

	struct shape *shape = malloc(sizeof(*shape));
	if (!shape)
		return -ENOMEM;
	*shape = *model;
	if (shape->child)
		shape_share(shape->child);
	*result = (struct pattern){shape, origin};
	return 0;
}

static int pattern_plain(uint64_t bytes, int64_t origin, struct pattern *result)
{
	struct shape shape = plain_shape(bytes);

	return pattern_new(&shape, origin, result);
}

int pattern_bytes(uint64_t bytes, struct pattern *result)
{
	return pattern_plain(bytes, 0, result);
}

int pattern_shift(struct pattern *pattern, int64_t displacement)
{
	int64_t origin;

	if (__builtin_add_overflow(pattern->origin, displacement, &origin) ||
	    !shape_fits(pattern->shape, origin))
		return -EOVERFLOW;
	pattern->origin = origin;
	return 0;
}

/* Whether repeating a repeat at this stride just carries it on. */
static bool continues_repeat(const struct shape *child, int64_t stride)
{
	int64_t period;

	return child->kind == SHAPE_REPEAT &&
	       !__builtin_mul_overflow(child->count, child->stride, &period) && period == stride;
}

int pattern_repeat(uint64_t count, int64_t stride, struct pattern child, struct pattern *result)
{
	struct shape *inner = child.shape;
	struct shape shape = {.references = 1, .kind = SHAPE_REPEAT, .child = inner};
	int64_t reach;

	if (count == 0 || inner->bytes == 0)
		return pattern_bytes(0, result);
	if (count == 1) {
		*result = pattern_share(child);
		return 0;
	}
	if (__builtin_mul_overflow(count, inner->bytes, &shape.bytes))
		return -EOVERFLOW;
	if (inner->kind == SHAPE_BYTES && stride == (int64_t)inner->bytes)
		return pattern_plain(shape.bytes, child.origin, result);
	if (continues_repeat(inner, stride))
		return pattern_repeat(count * inner->count, inner->stride,
				      (struct pattern){inner->child, child.origin}, result);

	if (__builtin_mul_overflow(count - 1, stride, &reach) ||
	    __builtin_add_overflow(inner->low, MIN(reach, 0), &shape.low) ||
	    __builtin_add_overflow(inner->high, MAX(reach, 0), &shape.high))
		return -EOVERFLOW;
	shape.count = count;
	shape.stride = stride;
	shape.depth = inner->depth + 1;
	shape.last_run = reach + inner->last_run;
	shape.ascending = inner->ascending && stride >= inner->high;
	shape.monotonic = inner->monotonic && stride >= inner->last_run;
	return pattern_new(&shape, child.origin, result);
}

/* Makes room for one more item and the closing one. */
static int list_grow(struct list_builder *list)
{
	if (list->shape && list->shape->count + 2 <= list->capacity)
		return 0;

	size_t capacity = MAX(2 * list->capacity, LIST_FIRST_CAPACITY);
	struct shape *shape =
		realloc(list->shape, sizeof(*shape) + capacity * sizeof(shape->items[0]));
	if (!shape)
		return -ENOMEM;
	if (!list->shape) {
		*shape = plain_shape(0);
		shape->kind = SHAPE_LIST;
	}
	list->shape = shape;
	list->capacity = capacity;
	return 0;
}

/* Whether plain bytes at this displacement would just lengthen the last item. */
static bool continues_item(const struct shape *shape, int64_t displacement)
{
	if (shape->count == 0)
		return false;

	const struct shape_item *last = &shape->items[shape->count - 1];
	return !last->child && last->displacement + (int64_t)item_bytes(last) == displacement;
}

static int list_append(struct list_builder *list, int64_t offset, struct shape *child)
{
	int64_t displacement, low, high;
	int error = list_grow(list);

	if (error)
		return error;

	struct shape *shape = list->shape;
	bool plain = child->kind == SHAPE_BYTES;

	if (shape->count == 0)
		list->origin = offset;
	if (child->bytes > INT64_MAX - shape->bytes ||
	    __builtin_sub_overflow(offset, list->origin, &displacement) ||
	    __builtin_add_overflow(displacement, child->low, &low) ||
	    __builtin_add_overflow(displacement, child->high, &high))
		return -EOVERFLOW;

	if (!plain || !continues_item(shape, displacement)) {
		shape->ascending &= child->ascending && displacement >= shape->high;
		shape->monotonic &= child->monotonic && displacement >= shape->last_run;
		shape->last_run = displacement + child->last_run;
		shape->depth = MAX(shape->depth, child->depth + 1);
		shape->items[shape->count++] = (struct shape_item){
			displacement, shape->bytes, plain ? NULL : shape_share(child)};
	}
	shape->bytes += child->bytes;
	shape->low = MIN(shape->low, low);
	shape->high = MAX(shape->high, high);
	shape->items[shape->count] = (struct shape_item){.stream_offset = shape->bytes};
	return 0;
}

void list_add(struct list_builder *list, int64_t displacement, struct pattern child)
{
	int64_t offset;

	if (list->error || child.shape->bytes == 0)
		return;
	if (__builtin_add_overflow(displacement, child.origin, &offset))
		list->error = -EOVERFLOW;
	else
		list->error = list_append(list, offset, child.shape);
}

void list_add_bytes(struct list_builder *list, int64_t displacement, uint64_t bytes)
{
	struct shape plain = plain_shape(bytes);

	list_add(list, displacement, (struct pattern){&plain, 0});
}

/* Whether a list's items are alike and evenly spaced. */
static bool is_regular(const struct shape *shape)
{
	const struct shape_item *items = shape->items;

	for (uint64_t i = 1; i < shape->count; i++)
		if (items[i].child != items[0].child ||
		    item_bytes(&items[i]) != item_bytes(items) ||
		    items[i].displacement - items[i - 1].displacement != items[1].displacement)
			return false;
	return true;
}

static int list_as_repeat(const struct shape *shape, int64_t origin, struct pattern *result)
{
	struct pattern child = {shape->items[0].child, origin};
	int error = 0;

	if (child.shape)
		pattern_share(child);
	else
		error = pattern_plain(item_bytes(shape->items), origin, &child);
	if (!error)
		error = pattern_repeat(shape->count, shape->items[1].displacement, child, result);
	pattern_free(&child);
	return error;
}

static int list_normalise(const struct list_builder *list, struct pattern *result)
{
	struct shape *shape = list->shape;

	if (!shape)
		return pattern_bytes(0, result);
	if (!shape_fits(shape, list->origin))
		return -EOVERFLOW;
	if (is_regular(shape))
		return list_as_repeat(shape, list->origin, result);
	if (shape->depth > SHAPE_DEPTH_MAX)
		return -E2BIG;
	*result = (struct pattern){shape_share(shape), list->origin};
	return 0;
}

int list_finish(struct list_builder *list, struct pattern *result)
{
	int error = list->error ? list->error : list_normalise(list, result);

	shape_free(list->shape);
	*list = (struct list_builder){0};
	return error;
}
