/* Moving file regions with contiguous requests alone. */
#pragma once

#include "engine/data/transfer.h"

/* Regions of the file, and their data, packed. */
struct batch {
	const struct weft_region *regions;
	size_t count;
	char *data;
	uint64_t bytes;
};

/* Sieves if the transfer has a window for that. Adds to *moved what it moved. */
int posix_move(const struct transfer *transfer, const struct batch *batch, uint64_t *moved);
