/* Finds and visits the bytes of a pattern, without ever flattening it. Pure. */
#pragma once

#include "layout/datatype/pattern.h"

/* count runs of `bytes` each, stride apart. */
struct runs {
	int64_t offset;
	uint64_t bytes;
	int64_t stride;
	uint64_t count;
};

/* Returns 0 to go on. Anything else ends the walk and is its result. */
typedef int runs_visitor(void *context, const struct runs *runs);

/* The run from a byte of the stream on, in O(depth). The byte must exist. */
struct runs pattern_run_at(struct pattern pattern, uint64_t stream_offset);

/* How many bytes of the stream come before the first one at or past offset. O(depth) if the
 * pattern ascends. */
uint64_t pattern_bytes_before(struct pattern pattern, int64_t offset);

/* Visits bytes [stream_start, stream_end) in order. They must exist. */
int pattern_walk(struct pattern pattern, uint64_t stream_start, uint64_t stream_end,
		 runs_visitor *visit, void *context);

enum copy_direction {
	COPY_GATHER,  /* into the packed bytes */
	COPY_SCATTER, /* out of them */
};

/* Copies between runs, whose offsets count from the address base, and packed bytes. Returns the
 * end of the packed bytes. */
uint8_t *runs_copy(const struct runs *runs, uintptr_t base, uint8_t *packed,
		   enum copy_direction direction);

/* Likewise for a range of a pattern's stream. */
void pattern_copy(struct pattern pattern, uintptr_t base, uint64_t stream_start,
		  uint64_t stream_end, uint8_t *packed, enum copy_direction direction);
