/* The folder in which the ranks of one start leave files for each other. Removing it calls the
 * start off. Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "common/store/store.h"

/* Makes the folder of that name, unless it is there, and removes those that are a day old. It is in
 * STORE/run; for ranks that are all on this host it is in /dev/shm if that can be written, so that
 * a store on a full disk still starts. */
MUST_CHECK int meeting_make(const struct store *store, const char *name, bool is_local,
			    char folder[PATH_MAX]);

/* Removes the files in it, but for those whose names begin with a dot. */
void meeting_clear(const char *folder);

void meeting_remove(const char *folder);

/* meeting_remove() for a path that came from a file: only if it is a meeting of this user's. */
void meeting_remove_if_own(const char *folder);
