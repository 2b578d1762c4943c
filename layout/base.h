/* The macros that every part of Weft uses. */
#pragma once

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX */

#ifdef NDEBUG
#error "Weft's assertions guard stored data: build without NDEBUG"
#endif

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

#define STORE_ID_BYTES 16
#define TARGETS_MAX 1024
#define FILE_BYTES_MAX ((uint64_t)INT64_MAX)

static inline uint64_t round_down(uint64_t value, uint64_t unit)
{
	return value - value % unit;
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
	return round_down(value + unit - 1, unit);
}

/* Whether [offset, offset + bytes) lies within the largest file. */
static inline bool range_fits(uint64_t offset, uint64_t bytes)
{
	return offset <= FILE_BYTES_MAX && bytes <= FILE_BYTES_MAX - offset;
}
