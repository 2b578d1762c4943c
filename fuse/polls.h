/* The polls that keep the mount's cache leases, one for each target in use. Safe on any thread. */
#pragma once

#include "fuse/mount.h"

/* A recall, as the mount keeps it until it is answered. */
struct heard_recall {
	struct recall recall;
	uint64_t token;
};

/* Called on a poll's thread, before the leases are trusted further. They must not wait. */
struct poll_handlers {
	/* Returns the kinds that are given up at once. The others need polls_answer(). */
	uint32_t (*recall)(struct heard_recall heard);
	void (*lose)(uint32_t target); /* all leases there are void */
};

void polls_init(struct poll_handlers given);

/* Gives up all leases. No handler runs afterwards. */
void polls_stop(void);

/* Before a request that may bring a lease: starts the target's poll, and briefly waits for it. */
void polls_prepare(uint64_t inode);

/* A moment orders the mount's own events. Each call gives a later one, never 0. */
uint64_t moment_next(void);
uint64_t moment_now(void);

/* When the leases at an inode's home were last void. */
uint64_t polls_lost_at(uint64_t inode);

/* For how long a lease on the inode, taken at this moment, is sure to last unless it is recalled.
 * A moment of 0 stands for no lease. */
uint64_t polls_trust_us(uint64_t inode, uint64_t moment);

/* Whether no poll has renewed the leases at an inode's home in time. */
bool polls_have_lapsed(uint64_t inode);

/* Whether the last one there has failed, so that its daemon may be gone. */
bool polls_are_failing(uint64_t inode);

/* Gives up the recall's kinds. Waits for the daemon, but not for long. If more answers follow, it
 * may leave this one to go with those, or with the next poll. */
void polls_answer(struct heard_recall heard, bool more_follow);
