/* Which directories have spread, and sending requests about names to the right part. */
#pragma once

#include "client_lib/client.h"

/* A directory spreads once, so nothing here is ever out of date. */
struct spread_directories {
	pthread_mutex_t mutex;
	struct hash table;
	atomic_bool has_any;
};

void spread_directories_init(struct spread_directories *known);
void spread_directories_fini(struct spread_directories *known);

/* After STATUS_SPREAD: finds out about a directory. */
MUST_CHECK int parts_learn(struct weft *client, uint64_t directory);

/* Sends a LOOKUP, MAKE, LINK, REMOVE or RENAME, and leaves it as it was last sent. */
MUST_CHECK int parts_call(struct weft *client, struct request *request, union reply *reply);

/* Makes an inode from its home the sum of its parts, if it has any. */
MUST_CHECK int parts_add_up(struct weft *client, struct inode *inode);
