/* Copying an item of any kind, and all beneath it. */
#pragma once

#include "tools/cp/copy.h"

/* Hands an item over to the pool. With a buffer, the caller is a thread of the pool, and copies
 * the item itself if many wait. */
void tree_add(struct item *item, char *buffer);

/* Copies a directory without its entries, at once. Takes the item over, and returns whether the
 * copy is there. */
bool tree_enter(struct item *item);

/* Once the pool is idle: makes the hard links, and gives directories their modes and times. */
void tree_finish(struct copy *copy);
