/* The kernel wants a directory's attributes twice for each create. Where several clients create at
 * once, nobody has the parts' leases, and asking them all would undo the spreading. So right after
 * each of a series of such changes, the mount makes do with what it last knew of the other parts.
 * The directory's own lease covers its permissions all the same. */
#include "fuse/sums.h"

#include "common/base/clock.h"
#include "fuse/node_table.h"
#include "layout/parts.h"

#define SERIES_CHANGES_MIN 8 /* that met other clients' */
#define SERIES_GAP_US 10000

static bool is_in_series(uint64_t directory)
{
	struct node *node = node_lock(directory);
	bool is_in = node->series.count >= SERIES_CHANGES_MIN && clock_us() < node->series.until_us;

	node_unlock(node);
	return is_in;
}

int sums_add_parts(struct inode *inode, double *seconds)
{
	if (!inode_has_parts(inode))
		return 0;

	struct parts_sum sum = parts_sum_begin(inode);
	bool makes_do = is_in_series(inode->number);

	for (uint32_t i = 0; i < inode->part_count; i++) {
		uint64_t number = part_number(inode->number, i);
		struct inode part;
		double part_seconds;

		if (!nodes_get_cached(number, &part, &part_seconds) && !(makes_do && part.mode)) {
			int error = nodes_get(number, &part, &part_seconds);

			if (error)
				return error;
		}
		parts_sum_add(&sum, &part);
		*seconds = MIN(*seconds, part_seconds);
	}
	*inode = sum.directory;
	return 0;
}

/* A series outlasts a gap in which the parts had to be asked, however slowly they answer. */
void sums_note_change(const struct inode *part, struct asked asked, uint32_t kind)
{
	if (!inode_is_part(part->number))
		return;

	struct node *node = node_lock(part_directory(part->number));
	struct series *series = &node->series;

	if (series->kind != kind || asked.time_us > series->until_us + CACHE_TERM_MS * 1000)
		*series = (struct series){kind};
	if (!(part->flags & CACHE_ATTRIBUTES))
		series->count = MIN(series->count + 1, 2 * SERIES_CHANGES_MIN);
	else if (series->count > 0)
		series->count--;
	series->until_us = clock_us() + SERIES_GAP_US;
	node_unlock(node);
}

/* Programs keep a listing for as long as the directory's time stays the same. */
void sums_note_listing(uint64_t directory)
{
	struct node *node = node_lock(directory);

	node->series.count = 0;
	node_unlock(node);
}
