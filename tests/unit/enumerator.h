/* Random nested patterns, each beside the naive list of the offset of every one of its bytes. */
#pragma once

#include "layout/datatype/pattern.h"
#include "layout/striping.h"

struct enumerated {
	struct pattern pattern;
	int64_t *offsets;
	uint64_t bytes; /* may be 0 */
};

enum disorder {
	ASCENDING, /* and at no negative offset */
	ANY_ORDER, /* may overlap and descend */
};

struct enumerated enumerated_random(uint64_t *seed, enum disorder disorder);
void enumerated_free(struct enumerated *enumerated);

/* A range of the stream, which may be empty. */
void enumerated_random_range(uint64_t *seed, const struct enumerated *enumerated, uint64_t *start,
			     uint64_t *end);

struct striping striping_random(uint64_t *seed, uint32_t targets_max, uint32_t strip_units_max);
