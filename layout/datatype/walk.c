/* The two inverse queries of a pattern, the walk over its runs, and the copying inner loop. */
#include "layout/datatype/walk.h"

#include <string.h>

/* The item of a list that holds a byte of its stream. */
static const struct shape_item *item_at(const struct shape *list, uint64_t stream_offset)
{
	uint64_t first = 0, end = list->count;

	while (end - first > 1) {
		uint64_t middle = first + (end - first) / 2;

		if (list->items[middle].stream_offset <= stream_offset)
			first = middle;
		else
			end = middle;
	}
	return &list->items[first];
}

struct runs pattern_run_at(struct pattern pattern, uint64_t stream_offset)
{
	const struct shape *shape = pattern.shape;
	int64_t offset = pattern.origin;
	uint64_t bytes = shape->bytes;

	assert(stream_offset < bytes);
	while (shape && shape->kind != SHAPE_BYTES) {
		if (shape->kind == SHAPE_REPEAT) {
			bytes = shape->child->bytes;
			offset += (int64_t)(stream_offset / bytes) * shape->stride;
			stream_offset %= bytes;
			shape = shape->child;
		} else {
			const struct shape_item *item = item_at(shape, stream_offset);

			bytes = item_bytes(item);
			offset += item->displacement;
			stream_offset -= item->stream_offset;
			shape = item->child;
		}
	}
	return (struct runs){offset + (int64_t)stream_offset, bytes - stream_offset, 0, 1};
}

static int64_t item_high(const struct shape_item *item)
{
	return item->displacement + (item->child ? item->child->high : (int64_t)item_bytes(item));
}

/* The first item of a list with a byte at or past offset. There must be one. */
static const struct shape_item *item_reaching(const struct shape *list, int64_t offset)
{
	uint64_t first = 0, last = list->count - 1;

	while (first < last) {
		uint64_t probe = list->ascending ? first + (last - first) / 2 : first;

		if (item_high(&list->items[probe]) > offset)
			last = probe;
		else
			first = probe + 1;
	}
	return &list->items[first];
}

uint64_t pattern_bytes_before(struct pattern pattern, int64_t offset)
{
	const struct shape *shape = pattern.shape;
	int64_t origin = pattern.origin;
	uint64_t before = 0;

	if (offset >= origin + shape->high)
		return shape->bytes;
	/* Each round descends into the first element that reaches past offset. */
	while (offset > origin && shape && shape->kind != SHAPE_BYTES) {
		if (shape->kind == SHAPE_REPEAT) {
			int64_t beyond = offset - origin - shape->child->high;
			int64_t skipped = beyond < 0 ? 0 : beyond / shape->stride + 1;

			before += (uint64_t)skipped * shape->child->bytes;
			origin += skipped * shape->stride;
			shape = shape->child;
		} else {
			const struct shape_item *item = item_reaching(shape, offset - origin);

			before += item->stream_offset;
			origin += item->displacement;
			shape = item->child;
		}
	}
	return before + (offset > origin ? (uint64_t)(offset - origin) : 0);
}

struct walk {
	runs_visitor *visit;
	void *context;
};

static int walk_shape(const struct walk *walk, const struct shape *shape, int64_t origin,
		      uint64_t start, uint64_t end);

/* Visits whole repetitions, all at once if they are plain bytes. */
static int walk_repetitions(const struct walk *walk, const struct shape *shape, int64_t origin,
			    uint64_t first, uint64_t count)
{
	const struct shape *child = shape->child;
	int result = 0;

	if (count == 0)
		return 0;
	origin += (int64_t)first * shape->stride;
	if (child->kind == SHAPE_BYTES)
		return walk->visit(walk->context,
				   &(struct runs){origin, child->bytes, shape->stride, count});
	for (uint64_t i = 0; i < count && !result; i++)
		result = walk_shape(walk, child, origin + (int64_t)i * shape->stride, 0,
				    child->bytes);
	return result;
}

static int walk_repeat(const struct walk *walk, const struct shape *shape, int64_t origin,
		       uint64_t start, uint64_t end)
{
	if (end - start == shape->bytes)
		return walk_repetitions(walk, shape, origin, 0, shape->count);

	const struct shape *child = shape->child;
	uint64_t first = start / child->bytes, head = start % child->bytes;
	uint64_t last = end / child->bytes, tail = end % child->bytes;
	int result = 0;

	if (head != 0 || first == last) {
		result = walk_shape(walk, child, origin + (int64_t)first * shape->stride, head,
				    first == last ? tail : child->bytes);
		if (result || first++ == last)
			return result;
	}
	result = walk_repetitions(walk, shape, origin, first, last - first);
	if (result || tail == 0)
		return result;
	return walk_shape(walk, child, origin + (int64_t)last * shape->stride, 0, tail);
}

static int walk_list(const struct walk *walk, const struct shape *shape, int64_t origin,
		     uint64_t start, uint64_t end)
{
	const struct shape_item *item = start == 0 ? shape->items : item_at(shape, start);
	int result = 0;

	for (; item->stream_offset < end && !result; item++)
		result = walk_shape(walk, item->child, origin + item->displacement,
				    MAX(start, item->stream_offset) - item->stream_offset,
				    MIN(end, item[1].stream_offset) - item->stream_offset);
	return result;
}

static int walk_shape(const struct walk *walk, const struct shape *shape, int64_t origin,
		      uint64_t start, uint64_t end)
{
	if (!shape || shape->kind == SHAPE_BYTES)
		return walk->visit(walk->context,
				   &(struct runs){origin + (int64_t)start, end - start, 0, 1});
	if (shape->kind == SHAPE_REPEAT)
		return walk_repeat(walk, shape, origin, start, end);
	return walk_list(walk, shape, origin, start, end);
}

int pattern_walk(struct pattern pattern, uint64_t stream_start, uint64_t stream_end,
		 runs_visitor *visit, void *context)
{
	if (stream_start == stream_end)
		return 0;
	assert(stream_start < stream_end && stream_end <= pattern.shape->bytes);
	return walk_shape(&(struct walk){visit, context}, pattern.shape, pattern.origin,
			  stream_start, stream_end);
}

/* One side of a copy. Addresses are integers because a pattern may span unrelated objects. */
struct strided {
	uintptr_t address;
	int64_t stride;
};

/* With a constant word, each run becomes one or two moves: its first word and its last. */
static inline __attribute__((always_inline)) void copy_words(struct strided to, struct strided from,
							     const struct runs *runs, size_t word)
{
	uint64_t last = runs->bytes - word;

	for (uint64_t left = runs->count; left > 0; left--) {
		memcpy((void *)to.address, (const void *)from.address, word);
		if (last)
			memcpy((void *)(to.address + last), (const void *)(from.address + last),
			       word);
		to.address += (uintptr_t)to.stride;
		from.address += (uintptr_t)from.stride;
	}
}

uint8_t *runs_copy(const struct runs *runs, uintptr_t base, uint8_t *packed,
		   enum copy_direction direction)
{
	struct strided dense = {(uintptr_t)packed, (int64_t)runs->bytes};
	struct strided sparse = {base + (uintptr_t)runs->offset, runs->stride};
	struct strided to = direction == COPY_GATHER ? dense : sparse;
	struct strided from = direction == COPY_GATHER ? sparse : dense;

	if (runs->bytes > 128)
		copy_words(to, from, runs, runs->bytes);
	else if (runs->bytes >= 64)
		copy_words(to, from, runs, 64);
	else if (runs->bytes >= 32)
		copy_words(to, from, runs, 32);
	else if (runs->bytes >= 16)
		copy_words(to, from, runs, 16);
	else if (runs->bytes >= 8)
		copy_words(to, from, runs, 8);
	else if (runs->bytes >= 4)
		copy_words(to, from, runs, 4);
	else if (runs->bytes >= 2)
		copy_words(to, from, runs, 2);
	else
		copy_words(to, from, runs, 1);
	return packed + runs->bytes * runs->count;
}

#define LOOKAHEAD_GROUPS 8
#define LOOKAHEAD_RUNS 16 /* in a longer group, the processor sees the stride by itself */

/* Short groups of runs tend to miss the cache. Each is fetched when the walk finds it, and copied a
 * few groups later. */
struct copy {
	uintptr_t base;
	uint8_t *packed;
	enum copy_direction direction;
	uint64_t found, copied;
	struct runs groups[LOOKAHEAD_GROUPS];
};

static void copy_oldest(struct copy *copy)
{
	copy->packed = runs_copy(&copy->groups[copy->copied++ % LOOKAHEAD_GROUPS], copy->base,
				 copy->packed, copy->direction);
}

static int copy_visit(void *context, const struct runs *runs)
{
	struct copy *copy = context;
	uintptr_t address = copy->base + (uintptr_t)runs->offset;

	for (uint64_t left = MIN(runs->count, LOOKAHEAD_RUNS); left > 0; left--) {
		__builtin_prefetch((const void *)address);
		address += (uintptr_t)runs->stride;
	}
	if (copy->found - copy->copied == LOOKAHEAD_GROUPS)
		copy_oldest(copy);
	copy->groups[copy->found++ % LOOKAHEAD_GROUPS] = *runs;
	return 0;
}

void pattern_copy(struct pattern pattern, uintptr_t base, uint64_t stream_start,
		  uint64_t stream_end, uint8_t *packed, enum copy_direction direction)
{
	struct copy copy = {base, packed, direction};

	pattern_walk(pattern, stream_start, stream_end, copy_visit, &copy);
	while (copy.copied < copy.found)
		copy_oldest(&copy);
}
