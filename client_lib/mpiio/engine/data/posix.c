/* The POSIX path. Sieving reads a window that holds many regions; a write then fills them in and
 * writes the window back, gaps and all. */
#include "engine/data/posix.h"

#include "engine/data/lock.h"
#include "engine/error.h"

#include <string.h>

static uint64_t end_of(struct weft_region region)
{
	return region.offset + region.bytes;
}

static int move_range(const struct transfer *transfer, enum direction direction,
		      struct weft_region range, char *data, uint64_t *moved)
{
	struct weft_file *handle = transfer->file->handle;
	int64_t result = direction == WRITE ? weft_write(handle, data, range.bytes, range.offset)
					    : weft_read(handle, data, range.bytes, range.offset);

	*moved = MAX(result, 0);
	return error_from_weft(result);
}

/* The leading regions that fit in one window, which is at least the first. */
static struct batch take_group(const struct batch *rest, uint64_t window_bytes,
			       struct weft_region *window)
{
	struct batch group = {rest->regions, 1, rest->data, rest->regions[0].bytes};

	*window = rest->regions[0];
	for (; group.count < rest->count && window->bytes < window_bytes; group.count++) {
		struct weft_region next = rest->regions[group.count];

		if (next.offset < window->offset || end_of(next) - window->offset > window_bytes)
			break;
		window->bytes = MAX(window->bytes, end_of(next) - window->offset);
		group.bytes += next.bytes;
	}
	return group;
}

static uint64_t gather(const struct batch *group, struct weft_region found, const char *contents)
{
	uint64_t moved = 0;

	for (size_t i = 0; i < group->count && group->regions[i].offset < end_of(found); i++) {
		struct weft_region region = group->regions[i];
		uint64_t bytes = MIN(region.bytes, end_of(found) - region.offset);

		memcpy(group->data + moved, contents + (region.offset - found.offset), bytes);
		moved += bytes;
		if (bytes < region.bytes)
			break;
	}
	return moved;
}

static void scatter(const struct batch *group, struct weft_region window, char *contents)
{
	const char *data = group->data;

	for (size_t i = 0; i < group->count; i++) {
		struct weft_region region = group->regions[i];

		memcpy(contents + (region.offset - window.offset), data, region.bytes);
		data += region.bytes;
	}
}

static int sieve(const struct transfer *transfer, const struct batch *group,
		 struct weft_region window, uint64_t *moved)
{
	char *contents = malloc(window.bytes);
	struct weft_region found = {window.offset};

	if (!contents)
		return error_no_memory();

	int error = move_range(transfer, READ, window, contents, &found.bytes);
	if (!error && transfer->direction == READ) {
		*moved = gather(group, found, contents);
	} else if (!error) {
		memset(contents + found.bytes, 0, window.bytes - found.bytes);
		scatter(group, window, contents);
		error = move_range(transfer, WRITE, window, contents, &found.bytes);
		*moved = error ? 0 : group->bytes;
	}
	free(contents);
	return error;
}

static int move_group(const struct transfer *transfer, const struct batch *group,
		      struct weft_region window, uint64_t *moved)
{
	/* A write without gaps locks too, or another rank's window could put old bytes back over
	 * it. In atomic mode the whole transfer is locked already. */
	bool locks = transfer->direction == WRITE && transfer->sieve_bytes && !transfer->atomic;
	int error = locks ? lock_range(transfer->file, WRITE, window) : MPI_SUCCESS;

	if (error)
		return error;
	if (group->count == 1)
		error = move_range(transfer, transfer->direction, window, group->data, moved);
	else
		error = sieve(transfer, group, window, moved);
	return locks ? unlock_range(transfer->file, window, error) : error;
}

int posix_move(const struct transfer *transfer, const struct batch *batch, uint64_t *moved)
{
	uint64_t window_bytes = transfer->file->readable ? transfer->sieve_bytes : 0;
	struct batch rest = *batch;

	while (rest.count > 0) {
		struct weft_region window;
		struct batch group = take_group(&rest, window_bytes, &window);
		uint64_t group_moved = 0;
		int error = move_group(transfer, &group, window, &group_moved);

		*moved += group_moved;
		if (error || group_moved < group.bytes)
			return error;
		rest.regions += group.count;
		rest.count -= group.count;
		rest.data += group.bytes;
	}
	return MPI_SUCCESS;
}
