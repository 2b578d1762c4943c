/* Sizes as people type them. */
#pragma once

#include "layout/base.h"

/* Reads "1048576", "1M", "1m", "1MiB" or "256 KiB". Returns 0, or -EINVAL with a failure(). */
MUST_CHECK int size_parse(const char *text, uint64_t *bytes);
