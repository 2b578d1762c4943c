/* How often a target has been replaced: the store's record replaced/N. Functions return 0 or a
 * negative errno with a failure(). */
#pragma once

#include "common/store/store.h"

/* Each generation has its own range of inode numbers. */
#define GENERATION_SHIFT 40
#define GENERATION_MAX 255

/* Gives 0 and returns -ENOENT if no one has ever asked to replace the target. */
MUST_CHECK int generation_read(const struct store *store, uint32_t target, uint32_t *generation);
MUST_CHECK int generation_write(const struct store *store, uint32_t target, uint32_t generation);
