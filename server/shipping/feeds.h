/* Feeds: a primary's queue of records for each of its secondaries, and the waits for what they have
 * acknowledged. Without copies there are no feeds, and nothing here waits. */
#pragma once

#include "server/loop/fiber.h"
#include "server/net/remote.h"
#include "server/shipping/feed_parts.h"
#include "server/shipping/records.h"

struct feed {
	struct remote remote;
	struct feed_id id;
	bool rebuilds;
	bool is_awaited; /* nothing is answered without its acknowledgement */
	bool has_ended;
	struct shipped_reply last;                 /* its free bytes may be updated by others */
	uint64_t disk_bytes;                       /* of the secondary; 0 until it is known */
	uint64_t passed_bytes;                     /* of objects, by a walk through them */
	uint64_t queued_bytes, acknowledged_bytes; /* since its start */

	uint64_t first_position;
	uint64_t owed_since_ms; /* when the wait for the next answer began, or 0 */
	uint64_t acknowledged_changes, synced_changes;
	struct feed_parts parts;
	struct condition filled;
	struct gate calls;
	unsigned users;
	struct feed *prev, *next;
};

/* Those that have not ended. Valid until the next wait, unless held. */
extern struct feed *feeds;

struct feed_hooks {
	bool (*may_serve)(void); /* whether this daemon is sure to be the primary still */
	void (*ended)(const struct feed *feed, const char *why);
};

void feeds_start(struct feed_hooks given);

/* A feed that does not rebuild is awaited, and ends unless the copy is at this one's position. */
struct feed *feed_begin(const struct map_copy *copy, uint64_t epoch, bool rebuilds);
void feed_end(struct feed *feed, const char *why);
bool feed_is_stalled(const struct feed *feed);
void feed_hold(struct feed *feed);
void feed_release(struct feed *feed);

struct held_feeds {
	struct feed *feeds[COPIES_LISTED_MAX];
	uint32_t count;
};

struct held_feeds feeds_hold_all(void);
void feeds_release_all(const struct held_feeds *held);

/* Says that may_serve() or a feed's free bytes may have changed. */
void feeds_reconsider(void);

/* Queues a record for one secondary, or if that is NULL as a change for all, with a new position.
 */
void feeds_queue(struct feed *only, struct record *record);

/* Likewise, after waiting for room. */
void feeds_ship(struct feed *only, struct record *record);

/* Waits until all that is queued has been acknowledged. Returns false if the feed has ended. */
bool feed_drain(struct feed *feed);

/* Drains a held feed, and sends a request until it is answered. Returns the reply's status, or
 * -ENOLINK once the feed has ended. */
MUST_CHECK int feed_call(struct feed *feed, struct request *request, union reply *reply);

/* Likewise, but a refusal ends the feed. */
void feed_demand(struct feed *feed, struct request request);

/* What an answer may rest on. */
enum basis {
	BASIS_NOTHING,
	BASIS_OBJECT, /* the changes to one inode's object */
	BASIS_ALL,    /* those, and the changes to all names and attributes */
};

/* Waits until every current copy has the basis, and this daemon is sure to be the primary. Returns
 * 0, or -ECONNRESET if the caller, who may be NULL, has gone or feeds_end_all() was called. */
MUST_CHECK int feeds_confirm(enum basis basis, uint64_t inode, const struct stream *caller);

/* Has the secondaries sync an object, or if inode is 0 their databases, while this daemon does its
 * own part, whose result it returns. Waits. */
int feeds_sync(uint64_t inode, int (*own_part)(void *context), void *context);

/* Has all the secondaries do as this daemon has. Waits. */
void feeds_pass_on(struct request request);

/* For a daemon that stops: ends all waits. From then on it must tell no one anything. */
void feeds_end_all(void);
