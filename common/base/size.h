/* Sizes and counts as people type and read them. */
#pragma once

#include "layout/base.h"

/* Reads "1048576", "1M", "1m", "1MiB" or "256 KiB". Returns 0, or -EINVAL with a failure(). */
MUST_CHECK int size_parse(const char *text, uint64_t *bytes);

#define SIZE_TEXT_MAX 24

/* Writes a size for people, such as "1.5 GiB", and returns text. */
const char *size_format(uint64_t bytes, char text[SIZE_TEXT_MAX]);

/* Reads a decimal number from least to most. Returns 0, or -EINVAL with a failure(). */
MUST_CHECK int count_parse(const char *text, uint32_t least, uint32_t most, uint32_t *count);
