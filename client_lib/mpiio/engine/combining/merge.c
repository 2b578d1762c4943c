/* Sorts the parts' regions and joins those that meet or overlap. Gaps stay gaps. */
#include "engine/combining/merge.h"

#include <string.h>

/* Regions that ascend and do not meet, and their data, packed. */
struct merged {
	struct weft_region *regions;
	uint64_t *places; /* of each region in the data */
	size_t count;
	char *data;
	uint64_t bytes;
};

struct part *group_part(const struct group *group, int member)
{
	return (struct part *)(group->slots + member * group->slot_bytes);
}

static int compare_offsets(const void *one, const void *other)
{
	const struct weft_region *left = one, *right = other;

	return (left->offset > right->offset) - (left->offset < right->offset);
}

/* Returns how many regions are left. */
static size_t join_sorted(struct weft_region *regions, size_t count)
{
	size_t kept = MIN(count, 1);

	for (size_t i = 1; i < count; i++) {
		struct weft_region *last = &regions[kept - 1], next = regions[i];

		if (next.offset > last->offset + last->bytes)
			regions[kept++] = next;
		else
			last->bytes = MAX(last->bytes, next.offset + next.bytes - last->offset);
	}
	return kept;
}

static struct merged merge_regions(const struct group *group)
{
	struct merged merged = {.regions = group->scratch};

	for (int member = 0; member < group->members; member++) {
		const struct part *part = group_part(group, member);

		memcpy(merged.regions + merged.count, part->regions,
		       part->region_count * sizeof(*part->regions));
		merged.count += part->region_count;
	}
	qsort(merged.regions, merged.count, sizeof(*merged.regions), compare_offsets);
	merged.count = join_sorted(merged.regions, merged.count);
	merged.places = (uint64_t *)(merged.regions + merged.count);
	merged.data = (char *)(merged.places + merged.count);
	for (size_t i = 0; i < merged.count; i++) {
		merged.places[i] = merged.bytes;
		merged.bytes += merged.regions[i].bytes;
	}
	return merged;
}

/* Where in the data a byte of one of the regions is. */
static uint64_t find_place(const struct merged *merged, uint64_t file_offset)
{
	size_t low = 0, high = merged->count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (merged->regions[middle].offset <= file_offset)
			low = middle;
		else
			high = middle;
	}
	return merged->places[low] + (file_offset - merged->regions[low].offset);
}

/* Goes in the order of the stream, so where a write overlaps itself, the later byte wins. */
static void copy_part(const struct merged *merged, enum direction direction, struct part *part)
{
	char *data = part_data(part);

	part->bytes = 0;
	for (size_t i = 0; i < part->region_count; i++) {
		uint64_t place = MIN(find_place(merged, part->regions[i].offset), merged->bytes);
		uint64_t bytes = MIN(part->regions[i].bytes, merged->bytes - place);

		if (direction == WRITE)
			memcpy(merged->data + place, data + part->bytes, bytes);
		else
			memcpy(data + part->bytes, merged->data + place, bytes);
		part->bytes += bytes;
		if (bytes < part->regions[i].bytes)
			break;
	}
}

static void copy_parts(const struct merged *merged, enum direction direction,
		       const struct group *group)
{
	for (int member = 0; member < group->members; member++)
		copy_part(merged, direction, group_part(group, member));
}

int merge_move(struct weft_file *handle, enum direction direction, const struct group *group)
{
	struct merged merged = merge_regions(group);
	struct iovec memory = {merged.data, merged.bytes};

	if (merged.count == 0)
		return MPI_SUCCESS;
	if (direction == WRITE) {
		copy_parts(&merged, WRITE, group);
		return error_from_weft(
			weft_write_list(handle, &memory, 1, merged.regions, merged.count));
	}

	int64_t result = weft_read_list(handle, &memory, 1, merged.regions, merged.count);

	/* The regions ascend, so a short read lacks just what lies past the end of the file. */
	merged.bytes = MAX(result, 0);
	copy_parts(&merged, READ, group);
	return error_from_weft(result);
}
