/* Patterns on the wire: what is sent arrives, and what is malformed does not. */
#include "layout/datatype/walk.h"
#include "tests/unit/enumerator.h"
#include "tests/unit/malformed_descriptions.h"
#include "tests/unit/unit.h"

/* Returns the size of the description. */
static size_t send_pattern(struct pattern sent, struct pattern *arrived)
{
	struct codec encoder;

	codec_init_encoder(&encoder, DESCRIPTION_BYTES_MAX);
	description_encode(&encoder, sent);
	assert_int_equal(encoder.error, 0);
	assert_int_equal(description_decode(codec_output(&encoder), arrived), 0);
	codec_fini(&encoder);
	return encoder.position;
}

static void a_random_pattern_arrives_with_the_same_bytes(void **state)
{
	(void)state;
	for (uint64_t round = 0; round < 1000; round++) {
		uint64_t seed = round, wrong = 0;
		struct enumerated sample = enumerated_random(&seed, ASCENDING);
		struct pattern arrived;

		send_pattern(sample.pattern, &arrived);
		assert_int_equal(arrived.shape->bytes, sample.bytes);
		for (uint64_t i = 0; i < sample.bytes; i++)
			wrong += pattern_run_at(arrived, i).offset != sample.offsets[i];
		assert_int_equal(wrong, 0);
		pattern_free(&arrived);
		enumerated_free(&sample);
	}
}

/* Each level uses the one below it twice, so a tree would have 2^30 leaves. */
static void a_description_grows_with_the_nodes_not_the_regions(void **state)
{
	struct pattern pattern, arrived;

	(void)state;
	assert_int_equal(pattern_bytes(1, &pattern), 0);
	for (int level = 0; level < 30; level++) {
		struct list_builder list = {0};
		int64_t span = pattern.shape->high;

		list_add(&list, 0, pattern);
		list_add_bytes(&list, span + 1, 2);
		list_add(&list, span + 4, pattern);
		pattern_free(&pattern);
		assert_int_equal(list_finish(&list, &pattern), 0);
	}
	assert_in_range(send_pattern(pattern, &arrived), 1, 1024);
	assert_int_equal(arrived.shape->bytes, pattern.shape->bytes);
	pattern_free(&arrived);
	pattern_free(&pattern);
}

static void malformed_descriptions_are_refused(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(malformed_descriptions); i++) {
		struct codec encoder;
		struct pattern pattern;

		codec_init_encoder(&encoder, DESCRIPTION_BYTES_MAX);
		malformed_description_encode(&encoder, malformed_descriptions[i]);
		if (description_decode(codec_output(&encoder), &pattern) != -EINVAL)
			fail_msg("not refused: %s", malformed_descriptions[i].fault);
		codec_fini(&encoder);
	}
}

static void a_description_that_nests_too_deep_is_refused(void **state)
{
	struct malformed_description level = {"", NUMBERS(0, SHAPE_BYTES, 2)};
	struct codec encoder;
	struct pattern pattern;

	(void)state;
	codec_init_encoder(&encoder, DESCRIPTION_BYTES_MAX);
	malformed_description_encode(&encoder, level);
	for (uint64_t below = 1; below <= 10000; below++) {
		level = (struct malformed_description){
			"", NUMBERS(SHAPE_LIST, 2, 0, 0, 1, ZIGZAG(2), below)};
		malformed_description_encode(&encoder, level);
	}
	assert_int_equal(description_decode(codec_output(&encoder), &pattern), -EINVAL);
	codec_fini(&encoder);
}

static void a_damaged_description_is_refused_or_still_ascends(void **state)
{
	int refused = 0;

	(void)state;
	for (uint64_t round = 0; round < 2000; round++) {
		uint64_t seed = round;
		struct enumerated sample = enumerated_random(&seed, ASCENDING);
		struct pattern arrived = {0};
		struct codec encoder;

		codec_init_encoder(&encoder, DESCRIPTION_BYTES_MAX);
		description_encode(&encoder, sample.pattern);
		encoder.data[round % encoder.position] = (uint8_t)random_next(&seed);
		refused += description_decode(codec_output(&encoder), &arrived) != 0;
		for (uint64_t i = 1; arrived.shape && i < MIN(arrived.shape->bytes, 500); i++)
			assert_true(pattern_run_at(arrived, i).offset >
				    MAX(pattern_run_at(arrived, i - 1).offset, -1));
		codec_fini(&encoder);
		pattern_free(&arrived);
		enumerated_free(&sample);
	}
	assert_in_range(refused, 500, 1900);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_random_pattern_arrives_with_the_same_bytes),
		cmocka_unit_test(a_description_grows_with_the_nodes_not_the_regions),
		cmocka_unit_test(malformed_descriptions_are_refused),
		cmocka_unit_test(a_description_that_nests_too_deep_is_refused),
		cmocka_unit_test(a_damaged_description_is_refused_or_still_ascends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
