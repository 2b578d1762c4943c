/* Calls: a request to one target, sent again until it is answered or the time-out passes. The
 * thread that wants the answers does the sending and receiving, for any number of calls at once. */
#pragma once

#include "client_lib/client.h"
#include "client_lib/net/fencing.h"

enum call_state {
	CALL_WAITING, /* for its next try */
	CALL_EXCHANGING,
	CALL_DONE,
};

/* Must not be moved after call_init(). One thread at a time may use it. */
struct call {
	struct weft *client;
	uint32_t target;
	struct request request;

	/* May be set after call_init() */
	struct call *next;   /* among those that run together */
	struct flow *flow;   /* the data of a read or a write */
	struct fence fence;  /* its `file`, for a change through an open file */
	uint32_t timeout_ms; /* if not 0: fail quietly after this long without the daemon */
	bool interruptible;  /* any signal ends the wait */
	const struct address *only_at; /* in place of the target's */
	struct caller caller;          /* at first, the thread's */

	enum call_state state;
	int result;
	union reply reply; /* its blobs last until call_fini() */
	uint64_t sent_us;  /* when the last try began */
	uint64_t answered_us;

	struct channel *channel;
	struct codec body;
	uint64_t sequence;
	bool was_sent;
	bool ready; /* worth advancing without a poll */
	unsigned failures;
	int cause;           /* of the last failure */
	uint32_t blocked_on; /* whom it waits for */
	uint64_t retry_us;
	uint64_t progress_us;
	uint64_t farthest_bytes;
	unsigned fruitless_tries; /* since it last got farther */
	uint64_t outages;
};

void call_init(struct call *call, struct weft *client, uint32_t target, struct request request);

/* Gives up a call that is not done; it may or may not take effect. */
void call_fini(struct call *call);

/* Advances a list of calls until those before `end`, or all if that is NULL, are done. Returns 0,
 * or -EINTR if the wait was abandoned. */
MUST_CHECK int calls_wait(struct call *calls, const struct call *end);

/* Advances a list of calls as far as they go without waiting. */
void calls_nudge(struct call *calls);

/* The first error among finished calls, with a failure() that names the daemon if it is to blame.
 * STATUS_OLD_EPOCH gives way to any other. */
int calls_result(const struct call *calls, const struct call *end);

/* calls_wait() for all, then calls_result(). */
int calls_run(struct call *calls);

/* One call to an inode's home, whose reply holds no blob. lease is that of the open file through
 * which it changes something, or NULL. */
MUST_CHECK int call_home(struct weft *client, const struct file_lease *lease,
			 struct request request, union reply *reply);

/* Learns where a target is now: from the store, or without one from another daemon, if may_ask. */
MUST_CHECK int call_locate(struct weft *client, uint32_t target, bool may_ask,
			   struct address *address);
