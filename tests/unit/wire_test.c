/* Fields, frames and messages: their exact bytes, and what their decoders refuse. */
#include "layout/wire/frame.h"
#include "layout/wire/messages.h"
#include "tests/unit/unit.h"

#define LITERAL(text) ((struct blob){text, sizeof(text) - 1})

static void assert_output(struct codec *encoder, struct blob expected)
{
	assert_int_equal(encoder->error, 0);
	assert_int_equal(codec_output(encoder).bytes, expected.bytes);
	assert_memory_equal(codec_output(encoder).data, expected.data, expected.bytes);
	codec_fini(encoder);
}

static void fields_have_the_bytes_of_version_1(void **state)
{
	struct codec encoder;
	char name[8] = "ab";

	(void)state;
	codec_init_encoder(&encoder, 100);
	codec_u32(&encoder, &(uint32_t){300});
	codec_i64(&encoder, &(int64_t){-2});
	codec_bool(&encoder, &(bool){true});
	codec_string(&encoder, name, sizeof(name));
	assert_output(&encoder, LITERAL("\254\002\003\001\002ab"));
}

static void integers_of_every_width_come_back(void **state)
{
	struct codec encoder, decoder;

	(void)state;
	codec_init_encoder(&encoder, MIB);
	for (int shift = 0; shift < 64; shift++) {
		codec_u64(&encoder, &(uint64_t){UINT64_MAX >> shift});
		codec_i64(&encoder, &(int64_t){INT64_MIN >> shift});
	}
	codec_init_decoder(&decoder, codec_output(&encoder));
	for (int shift = 0; shift < 64; shift++) {
		uint64_t natural;
		int64_t negative;

		codec_u64(&decoder, &natural);
		codec_i64(&decoder, &negative);
		assert_int_equal(natural, UINT64_MAX >> shift);
		assert_int_equal(negative, INT64_MIN >> shift);
	}
	assert_int_equal(decoder.error, 0);
	assert_false(codec_has_more(&decoder));
	codec_fini(&encoder);
}

static void fields_that_do_not_fit_are_refused_and_read_as_zero(void **state)
{
	const struct blob numbers[] = {LITERAL(""), LITERAL("\200"),
				       LITERAL("\200\200\200\200\020"),
				       LITERAL("\377\377\377\377\377\377\377\377\377\002")};
	const struct blob strings[] = {LITERAL("\004abcd"), LITERAL("\003ab"), LITERAL("\002a\0")};
	struct codec decoder;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
		uint32_t number = 1;

		codec_init_decoder(&decoder, numbers[i]);
		codec_u32(&decoder, &number);
		assert_int_equal(decoder.error, -EBADMSG);
		assert_int_equal(number, 0);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(strings); i++) {
		char text[4] = "old";

		codec_init_decoder(&decoder, strings[i]);
		codec_string(&decoder, text, sizeof(text));
		assert_int_equal(decoder.error, -EBADMSG);
		assert_string_equal(text, "");
	}
}

static void an_encoder_stops_at_its_limit(void **state)
{
	struct codec encoder;

	(void)state;
	codec_init_encoder(&encoder, 4);
	codec_blob(&encoder, &LITERAL("abcd"));
	assert_int_equal(encoder.error, -EMSGSIZE);
	codec_fini(&encoder);
}

static void a_frame_header_has_the_bytes_of_version_1(void **state)
{
	const uint8_t expected[FRAME_HEADER_BYTES] = {
		41, 0, 1, 0, 0xfb, 0xff, 0xff, 0xff, 2, 1, 0, 0, 3, 0, 0, 0,
		4,  0, 0, 0, 0,    0,    0,    1,    5, 0, 0, 0, 1, 0, 0, 0,
	};
	struct frame sent = {OP_WRITE, FRAME_RETRY, -EIO, 258, {3}, (1ULL << 56) + 4, 4 * GIB + 5};
	struct frame arrived;
	uint8_t header[FRAME_HEADER_BYTES];

	(void)state;
	frame_encode(&sent, header);
	assert_memory_equal(header, expected, sizeof(header));
	assert_int_equal(frame_decode(header, &arrived), 0);
	assert_memory_equal(&arrived, &sent, sizeof(sent));
}

static void frames_with_a_field_out_of_range_are_refused(void **state)
{
	const struct frame bad[] = {
		{.status = 1},
		{.status = -4096},
		{.body_bytes = FRAME_BODY_BYTES_MAX + 1},
		{.status = STATUS_LATER, .blocked_on = TARGETS_MAX},
		{.payload_bytes = FILE_BYTES_MAX + 1},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
		uint8_t header[FRAME_HEADER_BYTES];
		struct frame frame;

		frame_encode(&bad[i], header);
		assert_int_equal(frame_decode(header, &frame), -EBADMSG);
	}
}

static int decode_request(struct blob body, struct request *request)
{
	struct codec decoder;

	codec_init_decoder(&decoder, body);
	codec_request(&decoder, request);
	return decoder.error;
}

static void a_request_may_have_more_fields_than_are_known_but_not_fewer(void **state)
{
	struct request sent = {OP_RENAME, 7, .rename = {"old", 9, "new", RENAME_MODE_EXCHANGE}};
	struct request arrived = {OP_RENAME};
	struct codec encoder;

	(void)state;
	codec_init_encoder(&encoder, FRAME_BODY_BYTES_MAX);
	codec_request(&encoder, &sent);
	for (size_t bytes = 0; bytes < encoder.position; bytes++)
		assert_int_equal(decode_request((struct blob){encoder.data, bytes}, &arrived),
				 -EBADMSG);

	codec_u64(&encoder, &(uint64_t){12345});
	assert_int_equal(decode_request(codec_output(&encoder), &arrived), 0);
	assert_int_equal(arrived.inode, 7);
	assert_memory_equal(&arrived.rename, &sent.rename, sizeof(sent.rename));
	codec_fini(&encoder);
}

static void only_plain_names_are_valid(void **state)
{
	(void)state;
	assert_true(name_valid("...") && name_valid(" ") && name_valid("\377\n"));
	assert_false(name_valid("") || name_valid(".") || name_valid("..") || name_valid("a/b"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_have_the_bytes_of_version_1),
		cmocka_unit_test(integers_of_every_width_come_back),
		cmocka_unit_test(fields_that_do_not_fit_are_refused_and_read_as_zero),
		cmocka_unit_test(an_encoder_stops_at_its_limit),
		cmocka_unit_test(a_frame_header_has_the_bytes_of_version_1),
		cmocka_unit_test(frames_with_a_field_out_of_range_are_refused),
		cmocka_unit_test(a_request_may_have_more_fields_than_are_known_but_not_fewer),
		cmocka_unit_test(only_plain_names_are_valid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
