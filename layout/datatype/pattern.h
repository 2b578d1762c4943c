/* Patterns: ordered sequences of bytes at offsets, to which every datatype constructor lowers.
 * The bytes in their order are the pattern's stream.
 *
 * Shapes are immutable and reference-counted, so any thread may use them. Whoever is handed a
 * pattern by a constructor owns one reference, and gives it up with pattern_free(). Constructors
 * return 0, -ENOMEM, -EOVERFLOW past 63 bits, or -E2BIG past SHAPE_DEPTH_MAX. */
#pragma once

#include "layout/base.h"

#include <stdatomic.h>

#define SHAPE_DEPTH_MAX 64

enum shape_kind {
	SHAPE_BYTES = 0,
	SHAPE_REPEAT = 1,
	SHAPE_LIST = 2,
};

struct shape_item {
	int64_t displacement;
	uint64_t stream_offset;
	struct shape *child; /* NULL for plain bytes, which so need no node of their own */
};

/* Shapes are normal: the first byte of the stream is at offset 0, no child is empty, and a repeat
 * or a list has at least two elements. */
struct shape {
	atomic_size_t references;
	enum shape_kind kind;
	uint8_t depth;
	bool ascending; /* each byte lies above the one before it */
	bool monotonic; /* no run starts below the one before it */
	uint64_t bytes;
	int64_t low, high; /* all bytes lie in [low, high) */
	int64_t last_run;  /* where the stream's last run starts */

	uint64_t count; /* of repetitions or items */
	int64_t stride;
	struct shape *child;
	struct shape_item items[]; /* and one more, whose stream_offset is `bytes` */
};

struct pattern {
	struct shape *shape;
	int64_t origin; /* the offset of the stream's first byte */
};

MUST_CHECK int pattern_bytes(uint64_t bytes, struct pattern *result);
MUST_CHECK int pattern_repeat(uint64_t count, int64_t stride, struct pattern child,
			      struct pattern *result);

/* Moves a pattern in place. On failure it is unchanged. */
MUST_CHECK int pattern_shift(struct pattern *pattern, int64_t displacement);

struct pattern pattern_share(struct pattern pattern);

/* Accepts a zeroed pattern, and leaves one. */
void pattern_free(struct pattern *pattern);

/* Collects the items of a list. Start with a zeroed one. A failure is remembered, and returned by
 * list_finish(), which must be called in any case. */
struct list_builder {
	struct shape *shape;
	size_t capacity;
	int64_t origin;
	int error;
};

void list_add(struct list_builder *list, int64_t displacement, struct pattern child);
void list_add_bytes(struct list_builder *list, int64_t displacement, uint64_t bytes);
MUST_CHECK int list_finish(struct list_builder *list, struct pattern *result);

static inline uint64_t item_bytes(const struct shape_item *item)
{
	return item[1].stream_offset - item->stream_offset;
}
