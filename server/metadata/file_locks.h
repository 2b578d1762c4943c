/* The locks on one file, and the requests that wait to be told that a range is free. */
#pragma once

#include "layout/locks.h"

/* Start with a zeroed one. */
struct file_locks {
	struct lock_set set;
	struct lock_waiter *waiters;
};

/* Also wakes all its waiters. */
void file_locks_fini(struct file_locks *locks);

/* Returns 0, or -ENOLCK if the file or the daemon holds too many. */
int file_locks_apply(struct file_locks *locks, struct lock change);

void file_locks_drop_client(struct file_locks *locks, uint64_t client);

/* Waits until it is this request's turn to try for a lock, or the time is up. The file may be gone
 * by then. */
void file_locks_wait(struct file_locks *locks, const struct lock *wanted, uint64_t timeout_us);
