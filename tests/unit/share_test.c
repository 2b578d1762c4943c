/* Each object's share of a pattern, against placing every byte by itself. */
#include "layout/datatype/share.h"
#include "tests/unit/enumerator.h"
#include "tests/unit/unit.h"

/* Every byte of the range must be in a slice if and only if it is the object's. */
static void check_share(const struct enumerated *sample, struct share share)
{
	uint64_t strip_bytes = share.striping.strip_bytes, objects = share.striping.object_count;
	uint64_t total = share_bytes(share), own = 0, wrong = 0;
	struct slice slice = {0};
	bool more = true;

	for (uint64_t byte = share.stream_offset; byte < share.stream_end; byte++) {
		uint64_t offset = sample->offsets[byte], strip = offset / strip_bytes;

		while (more && byte >= slice.stream_end)
			more = share_next(&share, &slice);

		bool in_slice = more && byte >= slice.stream_start;
		wrong += in_slice != (strip % objects == share.object);
		wrong += in_slice && offset - slice.shift !=
					     strip / objects * strip_bytes + offset % strip_bytes;
		own += in_slice;
	}
	assert_int_equal(wrong, 0);
	assert_int_equal(total, own);
	assert_false(share_next(&share, &slice));
}

static void a_share_holds_exactly_the_bytes_that_lie_on_its_object(void **state)
{
	(void)state;
	for (uint64_t round = 0; round < 1500; round++) {
		uint64_t seed = round;
		struct enumerated sample = enumerated_random(&seed, ASCENDING);
		struct share share = {sample.pattern, striping_random(&seed, 6, 3)};

		enumerated_random_range(&seed, &sample, &share.stream_offset, &share.stream_end);
		for (; share.object < share.striping.object_count; share.object++)
			check_share(&sample, share);
		enumerated_free(&sample);
	}
}

static uint64_t slices_of_a_vector(uint64_t runs, int64_t stride, uint32_t objects)
{
	struct share share = {
		.striping = {STRIPING_ROUND_ROBIN, objects, 0, objects, MIB},
		.stream_end = 8 * runs,
	};
	struct pattern run;
	struct slice slice;
	uint64_t slices = 0;

	assert_int_equal(pattern_bytes(8, &run), 0);
	assert_int_equal(pattern_repeat(runs, stride, run, &share.pattern), 0);
	while (share_next(&share, &slice))
		slices++;
	pattern_free(&share.pattern);
	pattern_free(&run);
	return slices;
}

static void finding_a_share_takes_a_step_for_each_own_strip_not_each_run(void **state)
{
	uint64_t runs_in_64_gib = 64 * GIB / 16;

	(void)state;
	assert_in_range(slices_of_a_vector(runs_in_64_gib, 16, 4), 16384, 16385);
	assert_in_range(slices_of_a_vector(runs_in_64_gib, 16, 1024), 64, 65);
}

static void finding_a_share_jumps_over_gaps(void **state)
{
	(void)state;
	assert_int_equal(slices_of_a_vector(100, (int64_t)1 << 50, 4), 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_share_holds_exactly_the_bytes_that_lie_on_its_object),
		cmocka_unit_test(finding_a_share_takes_a_step_for_each_own_strip_not_each_run),
		cmocka_unit_test(finding_a_share_jumps_over_gaps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
