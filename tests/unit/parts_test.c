/* The numbers of parts, and their ranges of cookies. */
#include "layout/parts.h"
#include "tests/unit/unit.h"

#define COUNTER_MAX (((uint64_t)1 << INODE_COUNTER_BITS) - 1)

static uint64_t number_of(uint32_t home, uint64_t counter)
{
	return (uint64_t)home << INODE_COUNTER_BITS | counter;
}

static void check_numbers(uint64_t directory)
{
	const struct inode inode = {directory, .part_count = PARTS_MAX};
	uint32_t first = inode_home(directory) - inode_home(directory) % PARTS_MAX;

	assert_false(inode_is_part(directory));
	assert_int_equal(part_directory(directory), directory);
	for (uint32_t index = 0; index < PARTS_MAX; index++) {
		uint64_t part = part_number(directory, index);

		assert_true(inode_is_part(part));
		assert_int_equal(part_directory(part), directory);
		assert_int_equal(part_index(part), index);
		assert_int_equal(inode_home(part), first + index);
		assert_int_equal(part_on(&inode, first + index), part);
	}
	assert_int_equal(part_on(&inode, first - 1), 0);
	assert_int_equal(part_on(&inode, first + PARTS_MAX), 0);
}

static void a_parts_number_gives_its_directory_index_and_home(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (uint32_t home = 0; home < TARGETS_MAX; home++) {
		check_numbers(number_of(home, 1));
		check_numbers(number_of(home, random_next(&seed) & COUNTER_MAX));
		check_numbers(number_of(home, COUNTER_MAX));
	}
}

static void every_target_of_a_directorys_group_gets_a_part(void **state)
{
	(void)state;
	for (uint32_t target_count = 1; target_count <= TARGETS_MAX; target_count++)
		for (uint32_t home = 0; home < target_count; home++) {
			uint32_t in_group = 0;

			for (uint32_t i = 0; i < PARTS_MAX; i++)
				in_group += (home ^ i) < target_count;
			assert_int_equal(parts_count_for(number_of(home, 7), target_count),
					 in_group);
		}
}

static uint32_t index_for(uint32_t count, uint64_t cookie)
{
	return part_index(part_for_cookie(number_of(37, 7), count, cookie));
}

/* Both ends of each 2^17th of the cookies: that is finer than any range begins. */
static void ranges_of_cookies_adjoin_in_order_and_are_even(void **state)
{
	const uint64_t slices = 1 << 17, width = ((uint64_t)INT64_MAX + 1) / slices;

	(void)state;
	for (uint32_t count = 1; count <= PARTS_MAX; count++) {
		uint64_t shares[PARTS_MAX] = {0};
		uint32_t last = 0;

		for (uint64_t slice = 0; slice < slices; slice++) {
			uint32_t index = index_for(count, slice * width);

			assert_true(index == last || index == last + 1);
			assert_int_equal(index_for(count, slice * width + width - 1), index);
			shares[last = index]++;
		}
		assert_int_equal(last, count - 1);
		assert_int_equal(index_for(count, UINT64_MAX), last);
		for (uint32_t index = 0; index < count; index++)
			assert_in_range(shares[index], slices / count - 2, slices / count + 2);
	}
	assert_int_equal(part_for_cookie(INODE_ROOT, 0, 12345), INODE_ROOT);
}

static void a_sum_has_all_counts_and_the_time_that_was_set_last(void **state)
{
	const struct inode directory = {INODE_ROOT, S_IFDIR, 2, .changed = {10}, .part_count = 3};
	const struct inode parts[] = {
		{.links = 3, .entry_count = 5, .modified = {20}, .changed = {20}},
		{.links = 2, .entry_count = 0, .modified = {1}, .changed = {30}},
		{.links = 6, .entry_count = 4, .modified = {25}, .changed = {25}},
	};
	struct parts_sum sum = parts_sum_begin(&directory);

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		parts_sum_add(&sum, &parts[i]);
	assert_int_equal(sum.directory.links, 7);
	assert_int_equal(sum.directory.entry_count, 9);
	assert_int_equal(sum.directory.modified.seconds, 1);
	assert_int_equal(sum.directory.changed.seconds, 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_parts_number_gives_its_directory_index_and_home),
		cmocka_unit_test(every_target_of_a_directorys_group_gets_a_part),
		cmocka_unit_test(ranges_of_cookies_adjoin_in_order_and_are_even),
		cmocka_unit_test(a_sum_has_all_counts_and_the_time_that_was_set_last),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
