/* Word of mounts that ended without flushing. `weft down` is not their parent, and a killed one
 * says nothing, so each keeps a note in the process list that only a finished flush removes. All of
 * this is skipped where the store cannot be written. */
#pragma once

#include "common/store/store.h"

/* For a mount's own process. The count of its files that are open for writing may be changed from
 * any thread. The end takes the result of the last flush. */
void unflushed_begin(const struct store *store, const char *mount_path);
void unflushed_count_writers(int change);
void unflushed_end(const struct store *store, const char *mount_path, int error);

/* Adds this host's dead mounts to its list of losses: all, or just those that had files open for
 * writing. */
void unflushed_collect(const struct store *store, bool all);

/* Adds to their hosts' lists the mounts of other hosts that still have files open for writing. */
void unflushed_collect_passed_over(const struct store *store);

typedef void unflushed_sayer(const struct store *store, const char *host, const char *line);

/* Passes on the losses of all hosts or of this one, a line for each mount, and removes them.
 * Returns whether there was any. */
bool unflushed_take(const struct store *store, bool all_hosts, unflushed_sayer *say);
