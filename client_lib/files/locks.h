/* A client's locks. It remembers what it holds, to reclaim that from a restarted daemon. */
#pragma once

#include "client_lib/files/file.h"

/* Sets or removes a lock, without waiting for it. Returns -EAGAIN if another is in the way, with
 * *in_this_client set; or -EBUSY while a restarted daemon grants none. */
MUST_CHECK int locks_try(struct weft_file *file, struct lock lock, bool *in_this_client);

/* Likewise, but waits out a restart, and with `wait` other locks too. */
MUST_CHECK int locks_set(struct weft_file *file, struct lock lock, bool wait, bool interruptible);

/* Finds a lock that is in the way. */
MUST_CHECK int locks_test(struct weft_file *file, struct lock lock, struct locked_reply *answer);

/* The strongest mode in which the owner holds any part of the range. */
enum lock_mode locks_held(struct open_inode *file, struct lock range);

/* Removes a lock whatever happens; if the home is away, the upkeep thread tells it later. */
void locks_give_up(struct open_inode *file, struct lock unlock);

/* Removes the locks that were taken through a handle. */
void locks_drop_handle(struct weft_file *file);

/* Waits for the turn to append, which one owner has at a time. */
MUST_CHECK int locks_begin_append(struct weft_file *file, struct lock *turn);

/* Also tells the home what has been written. */
MUST_CHECK int locks_end_append(struct open_inode *file, struct lock turn);
