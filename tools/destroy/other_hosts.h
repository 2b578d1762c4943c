/* The part of `weft destroy` that is done on other hosts. Functions return 0 or a negative errno
 * with a failure(). */
#pragma once

#include "tools/launch/store_hosts.h"

/* Fills in the hosts that may hold something of a stopped store, and answer. One that does not is
 * named, and is a failure unless it was drained or skips_unreachable. */
MUST_CHECK int other_hosts_find(struct store_hosts *store_hosts, const struct store *store,
				bool skips_unreachable);

/* Has each of them call other_hosts_do_share(), and says what they have kept. */
MUST_CHECK int other_hosts_clear(struct store_hosts *store_hosts, const struct store *store);

/* Removes this host's targets, if the store at that path is the one with that id. */
MUST_CHECK int other_hosts_do_share(const char *store_path, const char *id);
