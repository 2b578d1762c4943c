/* One rank's share of a combined call, as it travels to the aggregator and back. */
#pragma once

#include "engine/data/transfer.h"

struct part {
	uint64_t region_count;
	uint64_t bytes;               /* of all the regions; in a reply, those that were moved */
	int64_t error;                /* in a reply */
	struct weft_region regions[]; /* in the order of the stream, and then their data, packed */
};

/* Lists a transfer's regions, and leaves room for their data. The caller frees the part. Returns
 * NULL if there are too many, if the view does not reach so far, or if there is no memory. */
struct part *part_new(const struct transfer *transfer, uint64_t regions_max);

char *part_data(struct part *part);

/* The size of the part, with its data or without. */
uint64_t part_size(const struct part *part, bool with_data);

/* The least range of the file that holds the regions, of which there must be one. */
struct weft_region part_bounds(const struct part *part);
