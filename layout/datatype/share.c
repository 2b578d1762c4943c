/* Alternates a pattern's two inverse queries with the layout's "next strip of mine". */
#include "layout/datatype/share.h"

#include "layout/datatype/walk.h"

static uint64_t stream_offset_of(const struct share *share, uint64_t file_offset)
{
	return MIN(pattern_bytes_before(share->pattern, (int64_t)file_offset), share->stream_end);
}

bool share_next(struct share *share, struct slice *slice)
{
	const struct striping *striping = &share->striping;

	if (share->stream_offset >= share->stream_end)
		return false;

	uint64_t next_byte = (uint64_t)pattern_run_at(share->pattern, share->stream_offset).offset;
	uint64_t object_offset = striping_bytes_below(striping, share->object, next_byte);
	uint64_t start = striping_file_offset(striping, share->object, object_offset);
	uint64_t end = MIN(start + striping_locate(striping, start).run_bytes, FILE_BYTES_MAX);

	slice->stream_start =
		start == next_byte ? share->stream_offset : stream_offset_of(share, start);
	slice->stream_end = stream_offset_of(share, end);
	slice->shift = (int64_t)(start - object_offset);
	share->stream_offset = slice->stream_end;
	return true;
}

uint64_t share_bytes(struct share share)
{
	struct slice slice;
	uint64_t bytes = 0;

	while (share_next(&share, &slice))
		bytes += slice.stream_end - slice.stream_start;
	return bytes;
}
