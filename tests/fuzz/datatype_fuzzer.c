/* A datatype's description, decoded and then walked as a daemon walks it. */
#include "layout/datatype/share.h"
#include "layout/datatype/walk.h"
#include "layout/wire/description.h"
#include "tests/fuzz/fuzz.h"

#define SLICES_MAX 8
#define GROUPS_MAX 64

struct strip_walk {
	uint64_t strip_bytes;
	uint64_t strip; /* which the runs must stay in */
	int64_t next_offset;
	uint64_t bytes;
	unsigned groups;
};

/* What the daemon's sieve relies on: runs ascend, never overlap, and stay within their strip. */
static int check_runs(void *context, const struct runs *runs)
{
	struct strip_walk *walk = context;
	int64_t end =
		runs->offset + (int64_t)(runs->count - 1) * runs->stride + (int64_t)runs->bytes;

	assert(runs->count > 0 && runs->bytes > 0 && runs->offset >= walk->next_offset);
	assert(runs->count == 1 || runs->stride >= (int64_t)runs->bytes);
	assert((uint64_t)runs->offset / walk->strip_bytes == walk->strip);
	assert((uint64_t)(end - 1) / walk->strip_bytes == walk->strip);
	walk->next_offset = end;
	walk->bytes += runs->count * runs->bytes;
	return ++walk->groups == GROUPS_MAX;
}

static void check_slice(const struct share *share, struct slice slice)
{
	int64_t offset = pattern_run_at(share->pattern, slice.stream_start).offset;
	struct placement place = striping_locate(&share->striping, (uint64_t)offset);
	struct strip_walk walk = {share->striping.strip_bytes,
				  (uint64_t)offset / share->striping.strip_bytes, offset};

	assert(place.object == share->object &&
	       (int64_t)place.object_offset == offset - slice.shift);
	assert(pattern_bytes_before(share->pattern, offset) == slice.stream_start);
	if (pattern_walk(share->pattern, slice.stream_start, slice.stream_end, check_runs, &walk) ==
	    0)
		assert(walk.bytes == slice.stream_end - slice.stream_start);
}

static void check_share(struct pattern pattern, uint8_t choice)
{
	uint32_t count = 2 + choice % 4;
	struct share share = {
		.pattern = pattern,
		.striping = {STRIPING_ROUND_ROBIN, count, 0, count, STRIP_BYTES_UNIT},
		.object = (choice >> 2) % count,
		.stream_offset = pattern.shape->bytes / 15 * (choice >> 4),
		.stream_end = pattern.shape->bytes,
	};
	struct slice slice;

	for (unsigned i = 0; i < SLICES_MAX && share_next(&share, &slice); i++)
		if (slice.stream_start < slice.stream_end)
			check_slice(&share, slice);
}

static void check_encoding(struct pattern pattern)
{
	struct pattern again;
	struct codec encoder;

	codec_init_encoder(&encoder, DESCRIPTION_BYTES_MAX);
	description_encode(&encoder, pattern);
	assert(!encoder.error);

	int error = description_decode(codec_output(&encoder), &again);
	assert(!error && again.shape->bytes == pattern.shape->bytes);
	assert(again.shape->bytes == 0 ||
	       (again.origin == pattern.origin && again.shape->high == pattern.shape->high));
	pattern_free(&again);
	codec_fini(&encoder);
}

/* The first byte chooses the layout, the object and where in the stream to start. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	struct pattern pattern;

	if (bytes == 0 || description_decode((struct blob){data + 1, bytes - 1}, &pattern) != 0)
		return 0;
	check_share(pattern, data[0]);
	check_encoding(pattern);
	pattern_free(&pattern);
	return 0;
}
