/* Round-robin striping. */
#include "layout/striping.h"

bool strip_bytes_valid(uint64_t strip_bytes)
{
	return strip_bytes != 0 && strip_bytes <= STRIP_BYTES_MAX &&
	       strip_bytes % STRIP_BYTES_UNIT == 0;
}

int striping_check(const struct striping *striping)
{
	bool valid = striping->kind == STRIPING_ROUND_ROBIN &&
		     strip_bytes_valid(striping->strip_bytes) &&
		     striping->ring_size <= TARGETS_MAX &&
		     striping->first_target < striping->ring_size && striping->object_count != 0 &&
		     striping->object_count <= striping->ring_size;

	return valid ? 0 : -EINVAL;
}

uint32_t striping_target(const struct striping *striping, uint32_t object)
{
	return (striping->first_target + object) % striping->ring_size;
}

uint32_t striping_object_on(const struct striping *striping, uint32_t target)
{
	if (target >= striping->ring_size)
		return TARGETS_MAX;
	return (target + striping->ring_size - striping->first_target) % striping->ring_size;
}

struct placement striping_locate(const struct striping *striping, uint64_t file_offset)
{
	uint64_t strip = file_offset / striping->strip_bytes;
	uint64_t within = file_offset % striping->strip_bytes;
	bool alone = striping->object_count == 1;

	return (struct placement){
		.object = (uint32_t)(strip % striping->object_count),
		.object_offset = strip / striping->object_count * striping->strip_bytes + within,
		.run_bytes = alone ? UINT64_MAX - file_offset : striping->strip_bytes - within,
	};
}

uint64_t striping_file_offset(const struct striping *striping, uint32_t object,
			      uint64_t object_offset)
{
	uint64_t strip = object_offset / striping->strip_bytes * striping->object_count + object;

	if (strip > FILE_BYTES_MAX / striping->strip_bytes)
		return FILE_BYTES_MAX;
	return MIN(strip * striping->strip_bytes + object_offset % striping->strip_bytes,
		   FILE_BYTES_MAX);
}

uint64_t striping_file_size(const struct striping *striping, uint32_t object, uint64_t length)
{
	if (length == 0)
		return 0;
	return MIN(striping_file_offset(striping, object, length - 1) + 1, FILE_BYTES_MAX);
}

uint64_t striping_bytes_below(const struct striping *striping, uint32_t object,
			      uint64_t file_offset)
{
	uint64_t stripe_bytes = striping->strip_bytes * striping->object_count;
	uint64_t strip_start = striping->strip_bytes * object;
	uint64_t within = file_offset % stripe_bytes;
	uint64_t partial = within > strip_start ? within - strip_start : 0;

	return file_offset / stripe_bytes * striping->strip_bytes +
	       MIN(partial, striping->strip_bytes);
}

uint32_t striping_objects_below(const struct striping *striping, uint64_t file_offset)
{
	uint64_t strips = round_up(file_offset, striping->strip_bytes) / striping->strip_bytes;

	return (uint32_t)MIN(strips, striping->object_count);
}
