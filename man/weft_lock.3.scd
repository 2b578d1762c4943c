weft_lock(3) "Weft" "Weft Manual"

# NAME

weft_lock, weft_counter_add, weft_counter_set - locks and shared counters on a
Weft file

# SYNOPSIS

```
#include <weft.h>

int weft_lock(struct weft_file *file, enum weft_lock_mode mode,
        unsigned flags, uint64_t offset, uint64_t bytes);
int weft_counter_add(struct weft_file *file, uint64_t key,
        int64_t amount, int64_t *previous);
int weft_counter_set(struct weft_file *file, uint64_t key,
        int64_t value);
```

# DESCRIPTION

## Locks

*weft_lock*() gives a range of the file the mode *WEFT_LOCK_SHARED*,
*WEFT_LOCK_EXCLUSIVE* or *WEFT_UNLOCK*, splitting and joining ranges as
*fcntl*(2) does. If _bytes_ is 0, the range has no end.

Locks are advisory, and hold across all clients and mounts. They belong to the
_file_, not to the process or the thread. They go when it is closed, or when a
dead client's lease runs out. _flags_ may have:

*WEFT_LOCK_WAIT*
	Wait for a lock that is in the way. Waiters are served in the order in which
	they came, along with those on mounts; _docs/consistency.md_ in Weft's source
	has the exceptions. A cycle of waiters is not detected.

*WEFT_LOCK_FLOCK*
	Lock the whole file, and contend with *flock*(2) on the mounts. Without it,
	locks contend with those of *fcntl*(2).

## Counters

A file has a counter for every _key_, shared by all clients and 0 until it is
changed. MPI-IO's shared file pointers are such counters.

*weft_counter_add*() adds _amount_, and stores the value from before in
_previous_ unless that is NULL. *weft_counter_set*() sets a counter; setting it
to 0 frees it. Each call takes effect exactly once, even if a daemon restarts.
If too many of a file's counters are other than 0, the next gives *ENOSPC*.

# RETURN VALUE

0, or a negative errno.

# ERRORS

Besides those of *libweft*(3):

*EAGAIN*
	Another lock is in the way, or a waiter that must be served first.

*EINTR*
	A signal ended the wait for a lock. The place in the queue is lost.

*EINVAL*
	The mode or a flag is not valid.

*ENOLCK*
	The file, or its daemon, has too many locked ranges.

*EOVERFLOW*
	The range ends past 2^63 - 1.

# SEE ALSO

*libweft*(3), *weft_open*(3), and _docs/limits.md_ in Weft's source for the
limits.
