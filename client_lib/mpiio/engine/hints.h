/* The hints of a file, and the path for strided data that they select. Pure. */
#pragma once

#include "engine/base.h"

/* Those that come in pairs are indexed as HINT_POSIX + direction. */
enum hint {
	HINT_POSIX = 0,
	HINT_DATATYPE = 2,
	HINT_LIST = 4,
	HINT_LIST_OLD_NAME = 6,
	HINT_SIEVE = 8,
	HINT_SIEVE_BYTES = 10,
	HINT_COMBINE = 12,
	HINT_COMBINE_BYTES = 14,
	HINT_AGGREGATORS,
	HINT_STRIPE_SIZE,
	HINT_STRIPE_COUNT,
	HINT_COUNT,
};

#define HINT_TEXT_MAX 24

enum setting {
	AUTOMATIC,
	ENABLE,
	DISABLE,
};

struct hints {
	uint64_t values[HINT_COUNT];
	int ranks;
	bool layout_fixed; /* the file is open, so the striping hints only inform */
};

enum path {
	PATH_CONTIGUOUS,
	PATH_POSIX,
	PATH_CLASSIC_LIST,
	PATH_LIST,
	PATH_DATATYPE,
	PATH_COMBINED,
};

void hints_init(struct hints *hints, int ranks);

/* Returns whether the value is now in force just as it was given. Unknown keys and malformed values
 * change nothing. */
bool hints_set(struct hints *hints, const char *key, const char *text);
void hints_apply(struct hints *hints, MPI_Info info);

/* The layout that the hints ask for, and then the one that the file has. */
struct weft_layout hints_layout(const struct hints *hints);
void hints_fix_layout(struct hints *hints, const struct weft_layout *layout);

const char *hints_key(enum hint hint);
bool hints_key_is_for_combining(const char *key);
void hints_format(const struct hints *hints, enum hint hint, char text[HINT_TEXT_MAX]);

enum path hints_path(const struct hints *hints, enum direction direction);

/* The size of the window in which the POSIX path sieves, or 0 if it is not taken or does not. */
uint64_t hints_sieve_bytes(const struct hints *hints, enum direction direction);
