/* Which rank of which start this process is, by what its launcher put in the environment. */
#pragma once

#include "layout/base.h"

#define RANKS_MAX 8192

struct rank_identity {
	uint32_t rank, size;
	bool has_launcher;
	bool is_local; /* all ranks are known to be on this host */
	char name[33]; /* the same for all ranks, and for no other start that is under way */
};

/* With no launcher, it is the only rank. Returns 0 or a negative errno with a failure(). */
MUST_CHECK int rank_identity_find(struct rank_identity *identity);
