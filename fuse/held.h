/* What the mount holds back besides the library's write-behind: new files, and appends. Each is
 * delivered before any request that could tell, on a recall, and after a short time. Any thread. */
#pragma once

#include "fuse/mount.h"

enum held_kind {
	HELD_FILE = 1,
	HELD_APPENDS = 2,
	HELD_ANY = HELD_FILE | HELD_APPENDS,
};

enum delivery_reason {
	DELIVERY_AT_CLOSE,
	DELIVERY_FOR_WRITE, /* one that cannot be held back follows */
	DELIVERY_EARLY,
};

/* At most one for each inode. It may begin a larger struct. */
struct held {
	enum held_kind kind;
	uint64_t number;
	uint64_t directory; /* of a new file, or 0 */
	uint64_t part;      /* that gets its entry */
	char name[NAME_BYTES_MAX + 1];
	struct handle *handle;
	uint64_t due_us;

	/* A failure is the handle's. */
	void (*deliver)(struct held *held, enum delivery_reason reason);

	uint8_t *data;
	size_t bytes, capacity;

	/* Kept by held.c */
	pthread_mutex_t mutex;
	unsigned references;
	bool is_over;
	struct held *prev, *next;
};

/* Takes over what malloc() gave, and locks it. Returns false if too much is held back already. */
bool held_add(struct held *held);

/* Lock what is held back of an inode, or under a name, and give NULL if nothing is. A delivery that
 * is under way is waited for. */
MUST_CHECK int held_lock(uint64_t number, struct held **held);
MUST_CHECK int held_lock_name(uint64_t directory, const char *name, struct held **held);

/* The three ways to unlock it. The last returns -EINTR if the request has been answered meanwhile.
 */
void held_unlock(struct held *held);
void held_discard(struct held *held);
int held_deliver_locked(struct held *held, enum delivery_reason reason);

/* Copies bytes to an offset up to the end of the data, which stays within SMALL_FILE_BYTES_MAX. */
void held_store(struct held *held, const void *data, size_t bytes, size_t offset);

/* Delivers what is held back of an inode, or in a directory or a part. */
MUST_CHECK int held_deliver(uint64_t number, enum held_kind kinds, enum delivery_reason reason);

/* Likewise for all whose home is this target; with TARGETS_MAX, for all. */
MUST_CHECK int held_deliver_all(uint32_t target);

/* Whether held_deliver() would have anything to do. */
bool held_has_any(uint64_t number);

/* Ends the thread that delivers on time, and delivers the rest. */
void held_stop(void);
