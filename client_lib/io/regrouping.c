/* Walks one field, and copies all fields of a few structures while those are in the cache. */
#include "client_lib/io/regrouping.h"

#include <string.h>
#include <sys/mman.h>

/* Below these, the buffer costs more than it saves. */
#define BYTES_MIN MIB
#define FIELDS_MIN 4

#define BYTES_MAX (16 * MIB)
#define CACHE_LINE_BYTES 64
#define HUGE_PAGE_BYTES (2 * MIB)
#define STRUCTURE_BYTES_MAX (4 * KIB)
#define STRUCTURES_AT_ONCE 128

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

/* The fields' places in the buffer tend to share a set of the cache, so each gets a long run at a
 * time. Structures wait here until there are enough. */
struct copy {
	const struct shape *fields;
	uintptr_t base;
	uint8_t *packed; /* how far the first field has come */
	enum copy_direction direction;
	uint64_t structure_count;
	size_t group_count;
	struct runs groups[STRUCTURES_AT_ONCE];
};

/* Most fields are doubles, in groups so short that a call of runs_copy() costs more than they do.
 */
static uint8_t *copy_group(struct runs group, uintptr_t base, uint8_t *packed,
			   enum copy_direction direction)
{
	uintptr_t address = base + (uintptr_t)group.offset;

	if (group.bytes != sizeof(double))
		return runs_copy(&group, base, packed, direction);
	for (; group.count > 0; group.count--) {
		if (direction == COPY_GATHER)
			memcpy(packed, (const void *)address, sizeof(double));
		else
			memcpy((void *)address, packed, sizeof(double));
		packed += sizeof(double);
		address += (uintptr_t)group.stride;
	}
	return packed;
}

static void copy_all_fields(struct copy *copy)
{
	const struct shape *fields = copy->fields;
	uint8_t *first = copy->packed;

	for (uint64_t field = 0; field < fields->count; field++) {
		uintptr_t base = copy->base + field * (uint64_t)fields->stride;
		uint8_t *packed = first + field * fields->child->bytes;

		for (size_t i = 0; i < copy->group_count; i++)
			packed = copy_group(copy->groups[i], base, packed, copy->direction);
		if (field == 0)
			copy->packed = packed;
	}
	copy->structure_count = copy->group_count = 0;
}

static int add_structures(void *context, const struct runs *runs)
{
	struct copy *copy = context;

	for (uint64_t done = 0; done < runs->count;) {
		uint64_t count =
			MIN(runs->count - done, STRUCTURES_AT_ONCE - copy->structure_count);

		copy->groups[copy->group_count++] =
			(struct runs){runs->offset + (int64_t)done * runs->stride, runs->bytes,
				      runs->stride, count};
		copy->structure_count += count;
		done += count;
		if (copy->structure_count == STRUCTURES_AT_ONCE)
			copy_all_fields(copy);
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

	if (bytes < pattern.shape->bytes) {
		pattern_copy(pattern, copy.base, 0, bytes, copy.packed, direction);
		return;
	}
	pattern_walk(first_field, 0, first_field.shape->bytes, add_structures, &copy);
	copy_all_fields(&copy);
}
