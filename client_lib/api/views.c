/* Types as they are tiled over memory and files. */
#include "client_lib/api/types.h"
#include "client_lib/io/transfer.h"
#include "common/base/failure.h"
#include "layout/datatype/walk.h"

/* The pattern of as many tiles as it takes to hold a range of the stream. */
static int type_tile(const struct weft_type *type, uint64_t stream_offset, uint64_t bytes,
		     struct pattern *result)
{
	if (!type)
		return failure(-EINVAL, "no type was given");
	if (!range_fits(stream_offset, bytes))
		return type_failure(-EOVERFLOW);

	uint64_t size = type->pattern.shape->bytes;

	if (bytes == 0)
		return pattern_bytes(0, result);
	if (size == 0)
		return failure(-EINVAL, "the type is empty, so it has no bytes to transfer");
	return type_failure(pattern_repeat((stream_offset + bytes - 1) / size + 1, type->extent,
					   type->pattern, result));
}

int view_tile(const struct weft_view *view, uint64_t stream_offset, uint64_t bytes,
	      struct pattern *result)
{
	if (!view)
		return failure(-EINVAL, "no view was given");

	int error = type_tile(view->type, stream_offset, bytes, result);
	if (error)
		return error;
	error = view->displacement > FILE_BYTES_MAX
			? -EOVERFLOW
			: pattern_shift(result, (int64_t)view->displacement);
	if (error)
		pattern_free(result);
	return type_failure(error);
}

static int copy(const struct weft_type *type, const void *base, uint64_t stream_offset,
		uint64_t bytes, const void *packed, enum copy_direction direction)
{
	struct pattern pattern = {0};
	int error = type_tile(type, stream_offset, bytes, &pattern);

	if (error)
		return error;
	pattern_copy(pattern, (uintptr_t)base, stream_offset, stream_offset + bytes,
		     (uint8_t *)packed, direction);
	pattern_free(&pattern);
	return 0;
}

int weft_type_pack(const struct weft_type *type, const void *base, uint64_t stream_offset,
		   uint64_t bytes, void *packed)
{
	return copy(type, base, stream_offset, bytes, packed, COPY_GATHER);
}

int weft_type_unpack(const struct weft_type *type, void *base, uint64_t stream_offset,
		     uint64_t bytes, const void *packed)
{
	return copy(type, base, stream_offset, bytes, packed, COPY_SCATTER);
}

static int below_zero(void)
{
	return failure(-EINVAL, "the view reaches below file offset 0");
}

int64_t weft_view_file_offset(const struct weft_view *view, uint64_t stream_offset)
{
	struct pattern pattern = {0};
	int error = view_tile(view, stream_offset, 1, &pattern);

	if (error)
		return error;

	int64_t offset = pattern_run_at(pattern, stream_offset).offset;

	pattern_free(&pattern);
	return offset < 0 ? below_zero() : offset;
}

int64_t weft_view_stream_offset(const struct weft_view *view, uint64_t file_offset)
{
	if (!view || !view->type || view->displacement > FILE_BYTES_MAX ||
	    file_offset > FILE_BYTES_MAX)
		return -EINVAL;

	const struct weft_type *type = view->type;
	const struct shape *shape = type->pattern.shape;
	__int128 offset = (__int128)file_offset - view->displacement;
	__int128 beyond = offset - (type->pattern.origin + shape->high);

	if (shape->bytes == 0)
		return 0;
	if (beyond >= 0 && type->extent <= 0)
		return failure(-EINVAL, "the view never gets as far as that offset");

	/* Skip the tiles that end at or below the offset, and look into the next. */
	__int128 tiles = beyond < 0 ? 0 : beyond / type->extent + 1;
	__int128 within = MAX(offset - tiles * type->extent, INT64_MIN);
	__int128 bytes =
		tiles * shape->bytes + pattern_bytes_before(type->pattern, (int64_t)within);

	return bytes > INT64_MAX ? type_failure(-EOVERFLOW) : (int64_t)bytes;
}

struct region_list {
	struct weft_region *regions;
	size_t count, capacity;
};

/* Returns 1 when the list is full. */
static int add_regions(void *context, const struct runs *runs)
{
	struct region_list *list = context;

	for (uint64_t i = 0; i < runs->count; i++) {
		int64_t offset = runs->offset + (int64_t)i * runs->stride;
		struct weft_region *last = list->regions + list->count - MIN(list->count, 1);

		if (offset < 0)
			return below_zero();
		if (list->count > 0 && last->offset + last->bytes == (uint64_t)offset)
			last->bytes += runs->bytes;
		else if (list->count < list->capacity)
			list->regions[list->count++] =
				(struct weft_region){(uint64_t)offset, runs->bytes};
		else
			return 1;
	}
	return 0;
}

int64_t weft_view_regions(const struct weft_view *view, uint64_t stream_offset, uint64_t bytes,
			  struct weft_region *regions, size_t capacity)
{
	struct region_list list = {regions, 0, capacity};
	struct pattern pattern = {0};
	int result = view_tile(view, stream_offset, bytes, &pattern);

	if (result)
		return result;
	result = pattern_walk(pattern, stream_offset, stream_offset + bytes, add_regions, &list);
	pattern_free(&pattern);
	return result < 0 ? result : (int64_t)list.count;
}

int weft_view_sendable(const struct weft_view *view, uint64_t stream_offset, uint64_t bytes)
{
	struct pattern pattern = {0};
	struct codec description;
	int error = view_tile(view, stream_offset, bytes, &pattern);

	if (error)
		return error;
	error = transfer_describe(pattern, &description);
	codec_fini(&description);
	pattern_free(&pattern);
	return error == -ENOMEM ? error : error == 0;
}
