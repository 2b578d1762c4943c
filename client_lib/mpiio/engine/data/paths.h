/* The contiguous path, the four strided ones, and the copy that a combined call makes. */
#pragma once

#include "engine/data/transfer.h"

/* Moves a span by the transfer's path, and adds to *moved what it moved. A read stops at the first
 * byte that lies past the end of the file. */
int paths_move(const struct transfer *transfer, const struct span *span, uint64_t *moved);
