/* The batches of a directory's listing, kept for as long as its entries stay the same. Safe on any
 * thread. */
#pragma once

#include "fuse/nodes.h"

/* Like listing_fetch(), but what came with the entries is in nodes.h and entries.h, and the listing
 * has only their cookies, names and referents. */
MUST_CHECK int batches_fetch(struct listing *listing, uint64_t after_cookie);

/* So that the mount knows all of a directory's names. It gives up quietly. */
void batches_fetch_all(uint64_t directory);

/* Only once no other thread uses them. */
void batches_clear(void);
