/* How the descriptors that the process may open are divided, so that no part can run out. */
#pragma once

#include "layout/base.h"

struct descriptor_shares {
	unsigned database;
	unsigned cached_objects;
	unsigned syncs;
	unsigned peer_streams;
	unsigned connections; /* each has another for the object that it uses */
};

extern struct descriptor_shares descriptors;

/* Returns 0, or -EMFILE with a failure() if the process's limit is too low. */
MUST_CHECK int descriptors_divide(void);
