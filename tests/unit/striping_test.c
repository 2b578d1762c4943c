/* Striping, against dealing out the strips one at a time. */
#include "layout/striping.h"
#include "tests/unit/enumerator.h"
#include "tests/unit/unit.h"

#define OBJECTS_MAX 9
#define LAYOUTS 300

/* dealt holds each object's bytes before the strip in which file_offset lies. */
static void check_byte(const struct striping *striping, const uint64_t *dealt, uint32_t object,
		       uint64_t file_offset)
{
	uint64_t within = file_offset % striping->strip_bytes;
	struct placement placement = striping_locate(striping, file_offset);
	uint32_t objects_below = 0;

	assert_int_equal(placement.object, object);
	assert_int_equal(placement.object_offset, dealt[object] + within);
	if (striping->object_count > 1)
		assert_int_equal(placement.run_bytes, striping->strip_bytes - within);
	assert_int_equal(striping_file_offset(striping, object, placement.object_offset),
			 file_offset);

	for (uint32_t other = 0; other < striping->object_count; other++) {
		uint64_t below = dealt[other] + (other == object ? within : 0);

		assert_int_equal(striping_bytes_below(striping, other, file_offset), below);
		objects_below += below > 0;
	}
	assert_int_equal(striping_objects_below(striping, file_offset), objects_below);
}

static void bytes_lie_where_dealing_strips_in_turn_puts_them(void **state)
{
	(void)state;
	for (uint64_t round = 0; round < LAYOUTS; round++) {
		uint64_t seed = round;
		struct striping striping = striping_random(&seed, OBJECTS_MAX, 300);
		int64_t last = (int64_t)striping.strip_bytes - 1;
		uint64_t dealt[OBJECTS_MAX] = {0};
		uint32_t object = 0;

		for (uint64_t strip = 0; strip < 40; strip++) {
			uint64_t start = strip * striping.strip_bytes;

			check_byte(&striping, dealt, object, start);
			check_byte(&striping, dealt, object,
				   start + random_between(&seed, 0, last));
			check_byte(&striping, dealt, object, start + last);
			dealt[object] += striping.strip_bytes;
			if (++object == striping.object_count)
				object = 0;
		}
	}
}

static void the_objects_of_a_file_are_on_different_targets(void **state)
{
	(void)state;
	for (uint64_t round = 0; round < LAYOUTS; round++) {
		uint64_t seed = round;
		struct striping striping = striping_random(&seed, OBJECTS_MAX, 300);
		bool taken[OBJECTS_MAX] = {false};

		assert_int_equal(striping_target(&striping, 0), striping.first_target);
		for (uint32_t object = 0; object < striping.object_count; object++) {
			uint32_t target = striping_target(&striping, object);

			assert_in_range(target, 0, striping.ring_size - 1);
			assert_false(taken[target]);
			taken[target] = true;
		}
	}
}

static void nothing_overflows_at_the_end_of_the_largest_file(void **state)
{
	(void)state;
	for (uint64_t round = 0; round < LAYOUTS; round++) {
		uint64_t seed = round;
		struct striping striping = striping_random(&seed, OBJECTS_MAX, 300);
		struct placement last = striping_locate(&striping, FILE_BYTES_MAX - 1);
		uint64_t total = 0;

		assert_int_equal(striping_file_offset(&striping, last.object, last.object_offset),
				 FILE_BYTES_MAX - 1);
		assert_int_equal(striping_file_offset(&striping, last.object, FILE_BYTES_MAX),
				 FILE_BYTES_MAX);
		for (uint32_t object = 0; object < striping.object_count; object++)
			total += striping_bytes_below(&striping, object, FILE_BYTES_MAX);
		assert_int_equal(total, FILE_BYTES_MAX);
	}
}

static void layouts_with_a_field_out_of_range_are_refused(void **state)
{
	/* kind, object_count, first_target, ring_size, strip_bytes */
	static const struct striping bad[] = {
		{0, 4, 0, 4, MIB},
		{STRIPING_ROUND_ROBIN, 0, 0, 4, MIB},
		{STRIPING_ROUND_ROBIN, 5, 0, 4, MIB},
		{STRIPING_ROUND_ROBIN, 4, 4, 4, MIB},
		{STRIPING_ROUND_ROBIN, 1, 0, 0, MIB},
		{STRIPING_ROUND_ROBIN, 4, 0, TARGETS_MAX + 1, MIB},
		{STRIPING_ROUND_ROBIN, 4, 0, 4, 0},
		{STRIPING_ROUND_ROBIN, 4, 0, 4, MIB + 1},
		{STRIPING_ROUND_ROBIN, 4, 0, 4, STRIP_BYTES_MAX + STRIP_BYTES_UNIT},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
		assert_int_equal(striping_check(&bad[i]), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bytes_lie_where_dealing_strips_in_turn_puts_them),
		cmocka_unit_test(the_objects_of_a_file_are_on_different_targets),
		cmocka_unit_test(nothing_overflows_at_the_end_of_the_largest_file),
		cmocka_unit_test(layouts_with_a_field_out_of_range_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
