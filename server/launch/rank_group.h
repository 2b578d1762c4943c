/* The ranks of one start. This is all of weftd's use of MPI. Every wait has a deadline, since a
 * rank that dies leaves the others waiting. Functions return 0 or a negative errno. */
#pragma once

#include "layout/base.h"

struct rank_group {
	int rank, size;
	bool is_broken; /* a wait was given up, so MPI can no longer be used */
	bool speaks;    /* this rank is the one that tells the user of the failure */
	/* Passes time during a wait, in place of MPI's spinning. An error ends the wait. */
	int (*pause)(void *context, int milliseconds);
	void *context;
};

/* Sets rank and size. Exits if the other ranks do not come. */
void rank_group_join(struct rank_group *rank_group);

/* Gives every rank the item of each. all has room for size items. */
MUST_CHECK int rank_group_share(struct rank_group *rank_group, const void *own, void *all,
				size_t item_bytes);

/* Returns an error on all ranks if any passed one, or else -EINPROGRESS on all if any passed that,
 * or else 0. */
MUST_CHECK int rank_group_agree(struct rank_group *rank_group, int error, uint32_t timeout_seconds);

void rank_group_leave(struct rank_group *rank_group);
