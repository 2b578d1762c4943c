/* Asking for locks, and waiting for them. Pure. */
#pragma once

#include "layout/locks.h"

/* What a request for a lock has to do with the file's queue of waiters. */
enum lock_order {
	LOCK_ORDER_NONE = 0, /* it passes them all */
	LOCK_ORDER_TRY = 1,  /* it takes no place */
	LOCK_ORDER_WAIT = 2, /* it takes a place, or keeps the one that it has */
	LOCK_ORDER_WAIT_UNLESS_DEADLOCKED = 3,
	LOCK_ORDER_LEAVE = 4, /* in a TEST_LOCK: it gives up its place */
};

#define LOCK_ASK_AGAIN_MS 500 /* how often a waiter shows that it is still there */

struct lock_request {
	struct lock lock;
	bool reclaim;
	uint32_t wait_ms; /* how long TEST_LOCK may wait for the range to be free */
	uint32_t order;
	uint64_t waiter; /* names the place; chosen by the client, and not 0 */
};

struct locked_reply {
	bool conflict;
	bool ours; /* the holder is in the same client */
	struct lock holder;
	bool queued; /* the request has a place in the queue */
};

struct await_turn_request {
	uint32_t wait_ms;
};

/* That one owner waits for a lock of another. Stamps are times of day at the file's home. */
struct lock_wait {
	struct lock_party {
		uint64_t client, owner;
		uint64_t stamp; /* of the request */
	} waiter, holder;
	uint64_t heard_stamp; /* when the waiter last asked */
};

void request_lock(struct codec *codec, struct lock_request *lock);
void reply_locked(struct codec *codec, struct locked_reply *locked);
void request_await_turn(struct codec *codec, struct await_turn_request *await);
void codec_lock_wait(struct codec *codec, struct lock_wait *wait);
