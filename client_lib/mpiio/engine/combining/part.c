/* Makes and measures parts. */
#include "engine/combining/part.h"

static bool list_regions(struct part *part, const struct transfer *transfer, uint64_t capacity)
{
	int64_t count = weft_view_regions(&transfer->view, transfer->span.stream_offset,
					  transfer->span.bytes, part->regions, capacity);

	part->region_count = MAX(count, 0);
	for (size_t i = 0; i < part->region_count; i++)
		part->bytes += part->regions[i].bytes;
	return part->bytes == transfer->span.bytes;
}

struct part *part_new(const struct transfer *transfer, uint64_t regions_max)
{
	uint64_t bytes = transfer->span.bytes, capacity = MIN(regions_max, bytes);
	struct part *part = malloc(sizeof(*part) + capacity * sizeof(*part->regions) + bytes);

	if (!part)
		return NULL;
	*part = (struct part){0};
	if (bytes == 0 || list_regions(part, transfer, capacity))
		return part;
	free(part);
	return NULL;
}

char *part_data(struct part *part)
{
	return (char *)(part->regions + part->region_count);
}

uint64_t part_size(const struct part *part, bool with_data)
{
	return sizeof(*part) + part->region_count * sizeof(*part->regions) +
	       (with_data ? part->bytes : 0);
}

struct weft_region part_bounds(const struct part *part)
{
	uint64_t start = UINT64_MAX, end = 0;

	for (size_t i = 0; i < part->region_count; i++) {
		start = MIN(start, part->regions[i].offset);
		end = MAX(end, part->regions[i].offset + part->regions[i].bytes);
	}
	return (struct weft_region){start, end - start};
}
