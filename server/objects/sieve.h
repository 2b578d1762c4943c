/* Moves runs between an object and a call's payload, a window at a time.
 *
 * Runs that follow each other closely share a window, which is read once, and for a write scattered
 * into and written back. Only a bad block that a run touches fails it. Windows take turns under
 * the object's lock; the network is waited for outside it. */
#pragma once

#include "layout/datatype/walk.h"
#include "server/objects/object.h"
#include "server/transport/call.h"

#define WINDOW_GROUPS_MAX 512

struct sieve {
	struct call *call;
	struct object *object;
	bool writing;
	bool opened;
	uint64_t window_bytes;

	uint64_t low, high; /* the window so far, in the object */
	bool skips_blocks;  /* it may hold a block that no run touches */
	uint64_t packed_bytes;
	size_t group_count;
	struct runs groups[WINDOW_GROUPS_MAX];
};

void sieve_init(struct sieve *sieve, struct call *call, struct object *object);

/* These wait, and return 0 or a negative errno. */

/* Takes the next runs, at offsets in the object. Their stride must not be below their length. */
MUST_CHECK int sieve_add(struct sieve *sieve, struct runs runs);

/* Moves what has been added. */
MUST_CHECK int sieve_flush(struct sieve *sieve);
