/* Patterns, their queries, walks and copies, against the naive enumerator. */
#include "layout/datatype/walk.h"
#include "tests/unit/enumerator.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#define PATTERNS 2000
#define COPY_SPAN_MAX (4 * MIB)

typedef void property(uint64_t *seed, const struct enumerated *sample);

static void for_random_patterns(property *check)
{
	for (uint64_t round = 0; round < PATTERNS; round++) {
		uint64_t seed = round;
		struct enumerated sample =
			enumerated_random(&seed, round % 2 ? ANY_ORDER : ASCENDING);

		assert_int_equal(sample.pattern.shape->bytes, sample.bytes);
		if (sample.bytes > 0)
			check(&seed, &sample);
		enumerated_free(&sample);
	}
}

static void check_bounds(uint64_t *seed, const struct enumerated *sample)
{
	const struct shape *shape = sample->pattern.shape;
	int64_t low = sample->offsets[0], high = low + 1;
	bool ascending = true;

	(void)seed;
	for (uint64_t i = 1; i < sample->bytes; i++) {
		low = MIN(low, sample->offsets[i]);
		high = MAX(high, sample->offsets[i] + 1);
		ascending &= sample->offsets[i] > sample->offsets[i - 1];
	}
	assert_int_equal(sample->pattern.origin, sample->offsets[0]);
	assert_int_equal(sample->pattern.origin + shape->low, low);
	assert_int_equal(sample->pattern.origin + shape->high, high);
	assert_int_equal(shape->ascending, ascending);
	assert_int_equal(shape->kind == SHAPE_BYTES,
			 ascending && high - low == (int64_t)sample->bytes);
}

static void derived_bounds_and_order_are_those_of_the_bytes(void **state)
{
	(void)state;
	for_random_patterns(check_bounds);
}

static void check_queries(uint64_t *seed, const struct enumerated *sample)
{
	for (int i = 0; i < 10; i++) {
		uint64_t byte = random_next(seed) % sample->bytes, before = 0;
		int64_t offset =
			sample->offsets[byte] + random_between(seed, -2, 2) * (i % 2 ? 1 : 999);
		struct runs run = pattern_run_at(sample->pattern, byte);

		assert_int_equal(run.offset, sample->offsets[byte]);
		assert_in_range(run.bytes, 1, sample->bytes - byte);
		assert_int_equal(sample->offsets[byte + run.bytes - 1], run.offset + run.bytes - 1);

		while (before < sample->bytes && sample->offsets[before] < offset)
			before++;
		assert_int_equal(pattern_bytes_before(sample->pattern, offset), before);
	}
}

static void both_inverse_queries_agree_with_the_enumerator(void **state)
{
	(void)state;
	for_random_patterns(check_queries);
}

static int expect_runs(void *context, const struct runs *runs)
{
	const int64_t **next = context;
	uint64_t wrong = 0;

	assert_true(runs->count > 0 && runs->bytes > 0);
	for (int64_t run = 0; run < (int64_t)runs->count; run++)
		for (int64_t byte = 0; byte < (int64_t)runs->bytes; byte++)
			wrong += *(*next)++ != runs->offset + run * runs->stride + byte;
	assert_int_equal(wrong, 0);
	return 0;
}

static void check_walk(uint64_t *seed, const struct enumerated *sample)
{
	uint64_t start, end;

	enumerated_random_range(seed, sample, &start, &end);

	const int64_t *next = sample->offsets + start;
	assert_int_equal(pattern_walk(sample->pattern, start, end, expect_runs, &next), 0);
	assert_ptr_equal(next, sample->offsets + end);
}

static void a_walk_visits_exactly_the_bytes_of_its_range_in_order(void **state)
{
	(void)state;
	for_random_patterns(check_walk);
}

static void check_copies(uint64_t *seed, const struct enumerated *sample)
{
	int64_t low = sample->pattern.origin + sample->pattern.shape->low;
	size_t span = sample->pattern.shape->high - sample->pattern.shape->low;
	uint64_t start, end;

	if (span > COPY_SPAN_MAX)
		return;
	enumerated_random_range(seed, sample, &start, &end);

	uint8_t *memory = calloc(1, span), *expected = calloc(1, span);
	uint8_t *packed = malloc(end - start + 1);
	uintptr_t base = (uintptr_t)memory - (uintptr_t)low;
	uint64_t wrong = 0;

	for (uint64_t i = start; i < end; i++)
		expected[sample->offsets[i] - low] = packed[i - start] = (uint8_t)random_next(seed);
	pattern_copy(sample->pattern, base, start, end, packed, COPY_SCATTER);
	assert_int_equal(memcmp(memory, expected, span), 0);

	memset(packed, 0, end - start + 1);
	pattern_copy(sample->pattern, base, start, end, packed, COPY_GATHER);
	for (uint64_t i = start; i < end; i++)
		wrong += packed[i - start] != expected[sample->offsets[i] - low];
	assert_int_equal(wrong + packed[end - start], 0);
	free(memory);
	free(expected);
	free(packed);
}

static void scatter_and_gather_move_exactly_the_bytes_of_their_range(void **state)
{
	(void)state;
	for_random_patterns(check_copies);
}

static int count_visits(void *context, const struct runs *runs)
{
	(void)runs;
	++*(int *)context;
	return 0;
}

static void an_evenly_spaced_list_is_walked_in_one_step(void **state)
{
	struct list_builder list = {0};
	struct pattern pattern;
	int visits = 0;

	(void)state;
	for (int64_t i = 0; i < 1000; i++) {
		list_add_bytes(&list, 24 * i, 3);
		list_add_bytes(&list, 24 * i + 3, 5);
	}
	assert_int_equal(list_finish(&list, &pattern), 0);
	assert_int_equal(pattern_walk(pattern, 0, 8000, count_visits, &visits), 0);
	assert_int_equal(visits, 1);
	pattern_free(&pattern);
}

static void sizes_and_offsets_past_63_bits_are_refused(void **state)
{
	struct list_builder list = {0};
	struct pattern eight, refused;

	(void)state;
	assert_int_equal(pattern_bytes(8, &eight), 0);
	assert_int_equal(pattern_bytes((uint64_t)INT64_MAX + 1, &refused), -EOVERFLOW);
	assert_int_equal(pattern_repeat((uint64_t)1 << 60, 0, eight, &refused), -EOVERFLOW);
	assert_int_equal(pattern_repeat(UINT64_MAX, 8, eight, &refused), -EOVERFLOW);
	assert_int_equal(pattern_repeat(2, INT64_MAX, eight, &refused), -EOVERFLOW);
	assert_int_equal(pattern_repeat(2, INT64_MIN, eight, &refused), -EOVERFLOW);
	assert_int_equal(pattern_shift(&eight, INT64_MAX - 7), -EOVERFLOW);
	assert_int_equal(eight.origin, 0);

	list_add(&list, INT64_MIN, eight);
	list_add(&list, 0, eight);
	assert_int_equal(list_finish(&list, &refused), -EOVERFLOW);
	pattern_free(&eight);
}

static void nesting_stops_at_its_limit(void **state)
{
	struct pattern pattern, deeper;
	int depth = 0, error;

	(void)state;
	assert_int_equal(pattern_bytes(2, &pattern), 0);
	for (;; depth++) {
		struct list_builder list = {0};

		list_add(&list, 0, pattern);
		list_add_bytes(&list, pattern.shape->high + 1, 1);
		error = list_finish(&list, &deeper);
		pattern_free(&pattern);
		if (error)
			break;
		pattern = deeper;
	}
	assert_int_equal(error, -E2BIG);
	assert_int_equal(depth, SHAPE_DEPTH_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(derived_bounds_and_order_are_those_of_the_bytes),
		cmocka_unit_test(both_inverse_queries_agree_with_the_enumerator),
		cmocka_unit_test(a_walk_visits_exactly_the_bytes_of_its_range_in_order),
		cmocka_unit_test(scatter_and_gather_move_exactly_the_bytes_of_their_range),
		cmocka_unit_test(an_evenly_spaced_list_is_walked_in_one_step),
		cmocka_unit_test(sizes_and_offsets_past_63_bits_are_refused),
		cmocka_unit_test(nesting_stops_at_its_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
