/* Reads a directory in batches, each entry with its inode where that is cheap to get. One thread at
 * a time may use a listing. */
#pragma once

#include "client_lib/client.h"

/* Start with one that has only the first two fields set. */
struct listing {
	struct weft *client;
	uint64_t directory;

	uint64_t parent;
	uint64_t after_cookie; /* where the batch begins */
	struct listed_entry *entries;
	size_t count;
	bool complete; /* the batch is the last */
};

void listing_fini(struct listing *listing);

/* Replaces the batch with the entries that follow a cookie, which is 0 at the start. */
MUST_CHECK int listing_fetch(struct listing *listing, uint64_t after_cookie);
