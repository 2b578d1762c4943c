/* Appends that the mount gathers while it has a file's lease on its end. The lease only keeps them
 * in order: they are delivered as one append, so they overwrite nothing if it has been lost. */
#pragma once

#include "fuse/handles.h"

/* Returns 1, and gives the data's offset, if it is held back; 0 if not; or a negative errno. */
MUST_CHECK int held_appends_add(struct handle *handle, struct blob data, uint64_t *offset);
