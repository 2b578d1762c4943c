/* Turns fields into bytes and back. One function describes a message or a record, by naming its
 * fields in order, and serves as both its encoder and its decoder.
 *
 * Integers are LEB128, signed ones after a zigzag. A failure sticks, and makes decoded fields 0,
 * so a description needs no checks of its own. Bytes after the last field are ignored: that is
 * where later versions add theirs. */
#pragma once

#include "layout/base.h"

#define CODEC_INLINE_BYTES 512

/* Must not be moved or copied while it encodes. */
struct codec {
	uint8_t *data;
	size_t position; /* when encoding, the bytes so far */
	size_t capacity;
	size_t limit;
	bool decoding;
	int error; /* -EBADMSG for malformed input, -EMSGSIZE past the limit, or -ENOMEM */
	uint8_t inline_data[CODEC_INLINE_BYTES];
};

/* Bytes that someone else owns. After decoding, they lie in the decoder's input. */
struct blob {
	const void *data;
	size_t bytes;
};

/* An encoder grows as needed, and must be ended with codec_fini(). */
void codec_init_encoder(struct codec *codec, size_t limit);
void codec_init_decoder(struct codec *codec, struct blob input);
void codec_fini(struct codec *codec);

/* What has been encoded. */
struct blob codec_output(const struct codec *codec);

/* Whether a decoder has input left and has not failed. */
bool codec_has_more(const struct codec *codec);

/* Whether optional fields at the end are there: an encoder has them if they are wanted. */
bool codec_has_tail(const struct codec *codec, bool wanted);

/* Fails the codec unless a field has a value that it may have. */
void codec_require(struct codec *codec, bool condition);

void codec_u64(struct codec *codec, uint64_t *value);
void codec_i64(struct codec *codec, int64_t *value);
void codec_u32(struct codec *codec, uint32_t *value);
void codec_bool(struct codec *codec, bool *value);

/* A last field, which is left out if it is 0. */
void codec_tail_u64(struct codec *codec, uint64_t *value);

/* Exactly this many bytes, with no length before them. */
void codec_fixed(struct codec *codec, void *data, size_t bytes);
void codec_blob(struct codec *codec, struct blob *blob);

/* A terminated string in an array of this size. */
void codec_string(struct codec *codec, char *text, size_t capacity);
