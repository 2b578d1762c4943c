/* Walks one field, and copies all fields of a few structures while those are in the cache. */
#include "client_lib/io/regrouping.h"

#include <sys/mman.h>

/* Below these, the buffer costs more than it saves. */
#define BYTES_MIN MIB
#define FIELDS_MIN 4

#define BYTES_MAX (16 * MIB)
#define CACHE_LINE_BYTES 64
#define HUGE_PAGE_BYTES (2 * MIB)
#define STRUCTURE_BYTES_MAX (4 * KIB)
#define STRUCTURES_AT_ONCE 32

/* Whether it repeats over the fields of a structure, and its child picks one field out of every
 * structure. */
static bool goes_field_by_field(const struct shape *shape)
{
	return shape->kind == SHAPE_REPEAT && shape->child->kind != SHAPE_BYTES &&
	       shape->stride > 0 && shape->stride < CACHE_LINE_BYTES &&
	       shape->count >= FIELDS_MIN &&
	       shape->count <= STRUCTURE_BYTES_MAX / (uint64_t)shape->stride;
}

static size_t buffer_bytes(const struct memory *scattered)
{
	return round_up(scattered->pattern.shape->bytes, HUGE_PAGE_BYTES);
}

bool regrouping_init(struct regrouping *regrouping, const struct memory *scattered)
{
	const struct shape *shape = scattered->pattern.shape;

	if (shape->bytes < BYTES_MIN || shape->bytes > BYTES_MAX || !goes_field_by_field(shape))
		return false;

	void *buffer = mmap(NULL, buffer_bytes(scattered), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (buffer == MAP_FAILED)
		return false;
	madvise(buffer, buffer_bytes(scattered), MADV_HUGEPAGE);
	*regrouping = (struct regrouping){
		scattered, {.base = (uintptr_t)buffer, .stream_offset = scattered->stream_offset}};
	if (pattern_bytes(shape->bytes, &regrouping->packed.pattern) == 0)
		return true;
	regrouping_fini(regrouping);
	return false;
}

void regrouping_fini(struct regrouping *regrouping)
{
	munmap((void *)regrouping->packed.base, buffer_bytes(regrouping->scattered));
	pattern_free(&regrouping->packed.pattern);
}

struct copy {
	const struct shape *fields;
	uintptr_t base;
	uint8_t *packed; /* how far the first field has come */
	enum copy_direction direction;
};

static int copy_all_fields(void *context, const struct runs *runs)
{
	struct copy *copy = context;
	const struct shape *fields = copy->fields;

	for (uint64_t done = 0; done < runs->count; done += STRUCTURES_AT_ONCE) {
		struct runs few = {runs->offset + (int64_t)done * runs->stride, runs->bytes,
				   runs->stride, MIN(runs->count - done, STRUCTURES_AT_ONCE)};

		for (uint64_t field = 0; field < fields->count; field++)
			runs_copy(&few, copy->base + field * (uint64_t)fields->stride,
				  copy->packed + field * fields->child->bytes, copy->direction);
		copy->packed += few.count * few.bytes;
	}
	return 0;
}

void regrouping_copy(const struct regrouping *regrouping, uint64_t bytes,
		     enum copy_direction direction)
{
	struct pattern pattern = regrouping->scattered->pattern;
	struct copy copy = {pattern.shape, regrouping->scattered->base,
			    (uint8_t *)regrouping->packed.base, direction};
	struct pattern first_field = {pattern.shape->child, pattern.origin};

	if (bytes < pattern.shape->bytes)
		pattern_copy(pattern, copy.base, 0, bytes, copy.packed, direction);
	else
		pattern_walk(first_field, 0, first_field.shape->bytes, copy_all_fields, &copy);
}
