/* Builds random patterns with the real constructors, and lists their bytes without them. */
#include "tests/unit/enumerator.h"

#include "tests/unit/unit.h"

#include <stdlib.h>

#define DEPTH 5
#define BYTES_WANTED 20000 /* a node takes no more elements once it has this many bytes */

struct generator {
	uint64_t *seed;
	enum disorder disorder;
};

static struct enumerated generate(const struct generator *generator, int depth);

static int64_t one_of(uint64_t *seed, const int64_t *choices, size_t count)
{
	return choices[random_next(seed) % count];
}

static void append(struct enumerated *whole, const struct enumerated *part, int64_t displacement)
{
	whole->offsets =
		realloc(whole->offsets, (whole->bytes + part->bytes + 1) * sizeof(int64_t));
	assert_non_null(whole->offsets);
	for (uint64_t i = 0; i < part->bytes; i++)
		whole->offsets[whole->bytes++] = part->offsets[i] + displacement;
}

/* From the first byte of the stream to just past its last. */
static int64_t reach(const struct enumerated *part)
{
	return part->bytes ? part->offsets[part->bytes - 1] + 1 - part->offsets[0] : 0;
}

static int64_t random_gap(const struct generator *generator, const struct enumerated *part)
{
	static const int64_t gaps[] = {0, 0, 0, 1, 8, 100, 4096, 9001};
	int64_t gap = one_of(generator->seed, gaps, ARRAY_LENGTH(gaps));

	if (generator->disorder == ASCENDING || random_between(generator->seed, 0, 3) > 0)
		return gap;
	return -random_between(generator->seed, 0, 2 * llabs(reach(part)) + gap);
}

static struct enumerated generate_bytes(const struct generator *generator)
{
	static const int64_t longest[] = {2, 8, 8, 40, 140, 140, 6000};
	int64_t limit = one_of(generator->seed, longest, ARRAY_LENGTH(longest));
	struct enumerated made = {.bytes = random_between(generator->seed, limit > 2, limit)};

	made.offsets = calloc(made.bytes + 1, sizeof(int64_t));
	assert_non_null(made.offsets);
	for (uint64_t i = 0; i < made.bytes; i++)
		made.offsets[i] = (int64_t)i;
	assert_int_equal(pattern_bytes(made.bytes, &made.pattern), 0);
	return made;
}

static struct enumerated generate_repeat(const struct generator *generator, int depth)
{
	struct enumerated made = {0};
	struct enumerated child = generate(generator, depth - 1);
	int64_t stride = reach(&child) + random_gap(generator, &child);
	int64_t wanted = random_between(generator->seed, 0, 20), count = 0;

	for (; count < wanted && made.bytes < BYTES_WANTED; count++)
		append(&made, &child, count * stride);
	assert_int_equal(pattern_repeat(count, stride, child.pattern, &made.pattern), 0);
	enumerated_free(&child);
	return made;
}

/* Items often share a child, so that descriptions share nodes and some lists are regular. */
static struct enumerated generate_list(const struct generator *generator, int depth)
{
	struct enumerated made = {0};
	struct enumerated child = generate(generator, depth - 1);
	struct list_builder list = {0};
	int64_t end = 0;

	for (int64_t left = random_between(generator->seed, 0, 9);
	     left > 0 && made.bytes < BYTES_WANTED; left--) {
		int64_t start = end + random_gap(generator, &child);
		int64_t displacement = start - (child.bytes ? child.offsets[0] : 0);

		append(&made, &child, displacement);
		list_add(&list, displacement, child.pattern);
		end = start + reach(&child);
		if (random_between(generator->seed, 0, 2) == 0) {
			enumerated_free(&child);
			child = generate(generator, depth - 1);
		}
	}
	assert_int_equal(list_finish(&list, &made.pattern), 0);
	enumerated_free(&child);
	return made;
}

static struct enumerated generate(const struct generator *generator, int depth)
{
	int64_t choice = depth > 0 ? random_between(generator->seed, 0, 6) : 0;

	if (choice == 0)
		return generate_bytes(generator);
	return choice <= 3 ? generate_repeat(generator, depth) : generate_list(generator, depth);
}

struct enumerated enumerated_random(uint64_t *seed, enum disorder disorder)
{
	static const int64_t shifts[] = {0, 1, 4095, (int64_t)1 << 45};
	int depth = (int)random_between(seed, 1, DEPTH);
	struct enumerated made = generate(&(struct generator){seed, disorder}, depth);
	int64_t shift = one_of(seed, shifts, ARRAY_LENGTH(shifts));

	assert_int_equal(pattern_shift(&made.pattern, shift), 0);
	for (uint64_t i = 0; i < made.bytes; i++)
		made.offsets[i] += shift;
	return made;
}

void enumerated_free(struct enumerated *enumerated)
{
	pattern_free(&enumerated->pattern);
	free(enumerated->offsets);
}

void enumerated_random_range(uint64_t *seed, const struct enumerated *enumerated, uint64_t *start,
			     uint64_t *end)
{
	int64_t bytes = (int64_t)enumerated->bytes;

	*start = random_between(seed, 0, 2) ? random_between(seed, 0, bytes) : 0;
	*end = random_between(seed, 0, 2) ? random_between(seed, (int64_t)*start, bytes) : bytes;
}

struct striping striping_random(uint64_t *seed, uint32_t targets_max, uint32_t strip_units_max)
{
	struct striping striping = {.kind = STRIPING_ROUND_ROBIN};

	striping.ring_size = random_between(seed, 1, targets_max);
	striping.object_count = random_between(seed, 1, striping.ring_size);
	striping.first_target = random_between(seed, 0, striping.ring_size - 1);
	striping.strip_bytes = random_between(seed, 1, strip_units_max) * STRIP_BYTES_UNIT;
	assert_int_equal(striping_check(&striping), 0);
	return striping;
}
