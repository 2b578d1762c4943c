/* The number of targets that a store has, whatever its settings say. The first start fixes it: each
 * target that is formatted or replaced has a record in the store. Functions return 0 or a negative
 * errno with a failure(). */
#pragma once

#include "common/store/store.h"

/* Fails with -EINVAL if the records tell of another number than the settings. */
MUST_CHECK int target_count_check(const struct store *store);

/* Call before any target is formatted, so that a first start that makes only some of them is not
 * taken for that of a smaller store. */
MUST_CHECK int target_count_declare(const struct store *store);
