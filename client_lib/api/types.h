/* Public datatypes: a pattern, with the bounds by which it is tiled. */
#pragma once

#include "layout/datatype/pattern.h"

#include <weft.h>

struct weft_type {
	struct pattern pattern;
	int64_t lower_bound;
	int64_t extent;
	bool bounded; /* false for an empty type whose bounds no one has set */
};

/* The pattern of as many tiles as it takes to hold a range of the stream, at the view's place in
 * the file. */
MUST_CHECK int view_tile(const struct weft_view *view, uint64_t stream_offset, uint64_t bytes,
			 struct pattern *result);

/* Adds words to a constructor's error, and returns it. */
int type_failure(int error);
