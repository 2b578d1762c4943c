/* Keeps requests with interleaved runs abreast, so that their windows share one pass over the
 * blocks. The ranks of a job would otherwise each read, check and rewrite the same ones. */
#pragma once

#include "server/objects/window.h"

/* For a window with gaps, which must not cross a multiple of WINDOW_BYTES_MAX. Waits a moment for
 * requests that are close behind, and then moves it under the object's lock, as window_move(). */
MUST_CHECK int coalescing_move(struct window *window);

/* Says that a request has no more windows. */
void coalescing_end(const struct call *call);
