/* The primitive fields of the wire format and of stored records. */
#include "layout/codec.h"

#include <stdlib.h>
#include <string.h>

#define VARINT_BYTES_MAX 10

void codec_init_encoder(struct codec *codec, size_t limit)
{
	codec->data = codec->inline_data;
	codec->position = 0;
	codec->capacity = MIN(sizeof(codec->inline_data), limit);
	codec->limit = limit;
	codec->decoding = false;
	codec->error = 0;
}

void codec_init_decoder(struct codec *codec, struct blob input)
{
	codec->data = (uint8_t *)input.data;
	codec->position = 0;
	codec->capacity = codec->limit = input.bytes;
	codec->decoding = true;
	codec->error = 0;
}

void codec_fini(struct codec *codec)
{
	if (!codec->decoding && codec->data != codec->inline_data)
		free(codec->data);
	codec->data = NULL;
}

struct blob codec_output(const struct codec *codec)
{
	return (struct blob){codec->data, codec->position};
}

bool codec_has_more(const struct codec *codec)
{
	return !codec->error && codec->position < codec->limit;
}

bool codec_has_tail(const struct codec *codec, bool wanted)
{
	return codec->decoding ? codec_has_more(codec) : wanted;
}

void codec_require(struct codec *codec, bool condition)
{
	if (!condition && !codec->error)
		codec->error = -EBADMSG;
}

static int codec_grow(struct codec *codec, size_t bytes)
{
	if (bytes > codec->limit - codec->position)
		return codec->decoding ? -EBADMSG : -EMSGSIZE;

	size_t capacity = MIN(MAX(2 * codec->capacity, codec->position + bytes), codec->limit);
	bool was_inline = codec->data == codec->inline_data;
	uint8_t *data = realloc(was_inline ? NULL : codec->data, capacity);

	if (!data)
		return -ENOMEM;
	if (was_inline)
		memcpy(data, codec->inline_data, codec->position);
	codec->data = data;
	codec->capacity = capacity;
	return 0;
}

/* Steps over the next bytes and returns where they are, or NULL after a failure. */
static uint8_t *codec_advance(struct codec *codec, size_t bytes)
{
	if (!codec->error && bytes > codec->capacity - codec->position)
		codec->error = codec_grow(codec, bytes);
	if (codec->error)
		return NULL;
	codec->position += bytes;
	return codec->data + codec->position - bytes;
}

void codec_fixed(struct codec *codec, void *data, size_t bytes)
{
	if (bytes == 0)
		return;

	uint8_t *place = codec_advance(codec, bytes);

	if (place && codec->decoding)
		memcpy(data, place, bytes);
	else if (place)
		memcpy(place, data, bytes);
	else if (codec->decoding)
		memset(data, 0, bytes);
}

static void encode_varint(struct codec *codec, uint64_t value)
{
	uint8_t bytes[VARINT_BYTES_MAX];
	size_t length = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[length++] = (uint8_t)(value | 0x80);
	bytes[length++] = (uint8_t)value;
	codec_fixed(codec, bytes, length);
}

static uint64_t decode_varint(struct codec *codec)
{
	uint64_t value = 0;

	for (unsigned shift = 0; codec_has_more(codec); shift += 7) {
		uint8_t byte = codec->data[codec->position++];

		if (shift == 63 && byte > 1)
			break;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	codec_require(codec, false);
	return 0;
}

void codec_u64(struct codec *codec, uint64_t *value)
{
	if (codec->decoding)
		*value = decode_varint(codec);
	else
		encode_varint(codec, *value);
}

void codec_tail_u64(struct codec *codec, uint64_t *value)
{
	if (codec->decoding)
		*value = 0;
	if (codec_has_tail(codec, *value != 0))
		codec_u64(codec, value);
}

void codec_i64(struct codec *codec, int64_t *value)
{
	if (codec->decoding) {
		uint64_t zigzag = decode_varint(codec);

		*value = (int64_t)((zigzag >> 1) ^ (0 - (zigzag & 1)));
	} else {
		encode_varint(codec, ((uint64_t)*value << 1) ^ (uint64_t)(*value >> 63));
	}
}

static uint64_t decode_at_most(struct codec *codec, uint64_t largest)
{
	uint64_t value = decode_varint(codec);

	codec_require(codec, value <= largest);
	return codec->error ? 0 : value;
}

void codec_u32(struct codec *codec, uint32_t *value)
{
	if (codec->decoding)
		*value = (uint32_t)decode_at_most(codec, UINT32_MAX);
	else
		encode_varint(codec, *value);
}

void codec_bool(struct codec *codec, bool *value)
{
	if (codec->decoding)
		*value = decode_at_most(codec, 1);
	else
		encode_varint(codec, *value);
}

void codec_blob(struct codec *codec, struct blob *blob)
{
	if (codec->decoding) {
		size_t bytes = decode_at_most(codec, codec->limit);
		const uint8_t *place = codec_advance(codec, bytes);

		*blob = place ? (struct blob){place, bytes} : (struct blob){"", 0};
	} else {
		encode_varint(codec, blob->bytes);
		codec_fixed(codec, (void *)blob->data, blob->bytes);
	}
}

void codec_string(struct codec *codec, char *text, size_t capacity)
{
	struct blob blob = {text, codec->decoding ? 0 : strnlen(text, capacity)};

	codec_blob(codec, &blob);
	codec_require(codec, blob.bytes < capacity && !memchr(blob.data, '\0', blob.bytes));
	if (codec->decoding) {
		size_t length = codec->error ? 0 : blob.bytes;

		memcpy(text, blob.data, length);
		text[length] = '\0';
	}
}
