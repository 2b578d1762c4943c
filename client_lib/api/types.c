/* The datatype constructors, each lowered to repeats and lists. */
#include "client_lib/api/types.h"

#include "common/base/failure.h"

#include <stdlib.h>

int type_failure(int error)
{
	if (error == -EOVERFLOW)
		return failure(error, "a size or an offset of the type does not fit in 63 bits");
	if (error == -E2BIG)
		return failure(error, "the type nests more than %d deep", SHAPE_DEPTH_MAX);
	return error;
}

/* Takes over the model's pattern, and frees it if there is an error. */
static int type_new(struct weft_type *model, int error, struct weft_type **type)
{
	int64_t upper_bound;

	if (!error && __builtin_add_overflow(model->lower_bound, model->extent, &upper_bound))
		error = -EOVERFLOW;
	if (!error && !(*type = malloc(sizeof(**type))))
		error = -ENOMEM;
	if (error)
		pattern_free(&model->pattern);
	else
		**type = *model;
	return type_failure(error);
}

void weft_type_free(struct weft_type *type)
{
	if (type)
		pattern_free(&type->pattern);
	free(type);
}

static int set_bounds(struct weft_type *type, __int128 lower, __int128 upper)
{
	if (lower < INT64_MIN || lower > INT64_MAX || upper < INT64_MIN || upper > INT64_MAX ||
	    upper - lower < INT64_MIN || upper - lower > INT64_MAX)
		return -EOVERFLOW;
	type->lower_bound = (int64_t)lower;
	type->extent = (int64_t)(upper - lower);
	type->bounded = true;
	return 0;
}

static __int128 upper_bound_of(const struct weft_type *type)
{
	return (__int128)type->lower_bound + type->extent;
}

/* On failure the result has no pattern. */
static int repeat(uint64_t count, int64_t stride, const struct weft_type *child,
		  struct weft_type *result)
{
	__int128 reach = count ? (__int128)(count - 1) * stride : 0;
	int error = count > INT64_MAX ? -EOVERFLOW : 0;

	*result = (struct weft_type){0};
	if (!error && count > 0 && child->bounded)
		error = set_bounds(result, child->lower_bound + MIN(reach, 0),
				   upper_bound_of(child) + MAX(reach, 0));
	return error ? error : pattern_repeat(count, stride, child->pattern, &result->pattern);
}

int weft_type_bytes(uint64_t bytes, struct weft_type **type)
{
	struct weft_type model = {.extent = (int64_t)bytes, .bounded = bytes > 0};

	return type_new(&model, pattern_bytes(bytes, &model.pattern), type);
}

int weft_type_contiguous(uint64_t count, const struct weft_type *child, struct weft_type **type)
{
	return weft_type_vector(1, count, 0, child, type);
}

int weft_type_vector(uint64_t count, uint64_t block_length, int64_t stride,
		     const struct weft_type *child, struct weft_type **type)
{
	struct weft_type block = {0}, model = {0};
	int error = child ? repeat(block_length, child->extent, child, &block) : -EINVAL;

	if (!error)
		error = repeat(count, stride, &block, &model);
	pattern_free(&block.pattern);
	return type_new(&model, error, type);
}

/* Equal neighbours share a block, so that evenly spaced ones can become a repeat. */
struct block_list {
	struct list_builder items;
	struct weft_type whole;
	struct weft_type block;
	const struct weft_type *block_child;
	uint64_t block_length;
};

static int add_block(struct block_list *list, uint64_t length, int64_t displacement,
		     const struct weft_type *child)
{
	struct weft_type *whole = &list->whole, *block = &list->block;

	if (!child)
		return -EINVAL;
	if (child != list->block_child || length != list->block_length) {
		pattern_free(&block->pattern);

		int error = repeat(length, child->extent, child, block);
		if (error)
			return error;
		list->block_child = child;
		list->block_length = length;
	}
	list_add(&list->items, displacement, block->pattern);
	if (!block->bounded)
		return 0;

	__int128 lower = (__int128)displacement + block->lower_bound;
	__int128 upper = displacement + upper_bound_of(block);

	if (!whole->bounded)
		return set_bounds(whole, lower, upper);
	return set_bounds(whole, MIN(lower, whole->lower_bound), MAX(upper, upper_bound_of(whole)));
}

/* With child_step 0, all blocks have the first child. */
static int type_of_blocks(size_t count, const uint64_t *lengths, const int64_t *displacements,
			  const struct weft_type *const *children, size_t child_step,
			  struct weft_type **type)
{
	struct block_list list = {0};

	if (count > 0 && (!lengths || !displacements || !children))
		return -EINVAL;
	for (size_t i = 0; i < count && !list.items.error; i++) {
		int error =
			add_block(&list, lengths[i], displacements[i], children[i * child_step]);

		if (error)
			list.items.error = error;
	}
	pattern_free(&list.block.pattern);
	return type_new(&list.whole, list_finish(&list.items, &list.whole.pattern), type);
}

int weft_type_indexed(size_t count, const uint64_t *block_lengths, const int64_t *displacements,
		      const struct weft_type *child, struct weft_type **type)
{
	return type_of_blocks(count, block_lengths, displacements, &child, 0, type);
}

int weft_type_struct(size_t count, const uint64_t *block_lengths, const int64_t *displacements,
		     const struct weft_type *const *children, struct weft_type **type)
{
	return type_of_blocks(count, block_lengths, displacements, children, 1, type);
}

/* Makes a type the element of one more dimension. */
static int add_dimension(struct weft_type *array, uint64_t size, uint64_t subsize, uint64_t start)
{
	struct pattern rows;
	int64_t extent;

	if (subsize > size || start > size - subsize)
		return failure(-EINVAL, "the subarray reaches outside its array");
	if (__builtin_mul_overflow(size, array->extent, &extent))
		return -EOVERFLOW;

	int error = pattern_repeat(subsize, array->extent, array->pattern, &rows);
	if (error)
		return error;
	pattern_free(&array->pattern);
	array->pattern = rows;
	error = pattern_shift(&array->pattern, (int64_t)start * array->extent);
	array->extent = extent;
	return error;
}

int weft_type_subarray(size_t dimensions, const uint64_t *sizes, const uint64_t *subsizes,
		       const uint64_t *starts, enum weft_order order, const struct weft_type *child,
		       struct weft_type **type)
{
	if (dimensions == 0 || !sizes || !subsizes || !starts || !child ||
	    (order != WEFT_ORDER_C && order != WEFT_ORDER_FORTRAN))
		return -EINVAL;

	struct weft_type array = {pattern_share(child->pattern), 0, child->extent, true};
	int error = 0;

	for (size_t step = 0; step < dimensions && !error; step++) {
		size_t i = order == WEFT_ORDER_C ? dimensions - 1 - step : step;

		error = add_dimension(&array, sizes[i], subsizes[i], starts[i]);
	}
	return type_new(&array, error, type);
}

int weft_type_resized(const struct weft_type *child, int64_t lower_bound, int64_t extent,
		      struct weft_type **type)
{
	if (!child)
		return -EINVAL;
	return type_new(
		&(struct weft_type){pattern_share(child->pattern), lower_bound, extent, true}, 0,
		type);
}

void weft_type_query(const struct weft_type *type, struct weft_type_info *info)
{
	const struct shape *shape = type->pattern.shape;

	*info = (struct weft_type_info){
		.size = shape->bytes,
		.lower_bound = type->lower_bound,
		.extent = type->extent,
		.true_lower_bound = shape->bytes ? type->pattern.origin + shape->low : 0,
		.true_extent = shape->high - shape->low,
		.flags = (shape->kind == SHAPE_BYTES ? WEFT_TYPE_CONTIGUOUS : 0) |
			 (shape->ascending ? WEFT_TYPE_ASCENDING : 0) |
			 (shape->monotonic ? WEFT_TYPE_MONOTONIC : 0),
	};
}
