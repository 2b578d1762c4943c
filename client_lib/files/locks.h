/* A client's locks. It remembers what it holds, to reclaim that from a restarted daemon. */
#pragma once

#include "client_lib/files/file.h"

/* Like locks_try(), but waits out a restart, and with `wait` other locks too. */
MUST_CHECK int locks_set(struct weft_file *file, struct lock lock, bool wait, bool interruptible);

/* Removes the locks that were taken through a handle. */
void locks_drop_handle(struct weft_file *file);

/* Waits for the turn to append, which one owner has at a time. */
MUST_CHECK int locks_begin_append(struct weft_file *file, struct lock *turn);

/* Also tells the home what has been written. */
MUST_CHECK int locks_end_append(struct open_inode *file, struct lock turn);
