/* Moves runs between an object and a call's payload, a window at a time.
 *
 * Runs that follow each other closely share a window. Windows take turns under the object's lock;
 * the network is waited for outside it. */
#pragma once

#include "server/objects/window.h"

#define WINDOW_GROUPS_MAX 512

struct sieve {
	struct window window; /* so far */
	uint64_t window_bytes;
	uint64_t alignment; /* of a window's end, so that those of interleaved requests coincide */
	struct runs groups[WINDOW_GROUPS_MAX];
};

void sieve_init(struct sieve *sieve, struct call *call, struct object *object);

/* These wait, and return 0 or a negative errno. */

/* Takes the next runs, at offsets in the object. Their stride must not be below their length. */
MUST_CHECK int sieve_add(struct sieve *sieve, struct runs runs);

/* Moves what has been added. */
MUST_CHECK int sieve_flush(struct sieve *sieve);
