/* The thread that follows the maps for a host. It takes the copies that they give the host,
 * volunteers for vacancies, and dismisses and deletes the copies that they no longer list. */
#pragma once

#include "server/launch/host_report.h"

#include <pthread.h>

struct map_watch {
	struct host_copies *copies;
	pthread_t thread;
	int news;  /* an eventfd, which the watch signals after each round */
	int hurry; /* one that starts the next round now */
	atomic_uint rounds_begun, rounds_ended;
	atomic_bool is_over;

	/* The thread's own */
	bool is_register_away, has_swept;
	uint32_t next_rechecked;
	struct host_report report;
};

/* Returns 0 or a negative errno with a failure(). */
MUST_CHECK int map_watch_start(struct map_watch *watch, struct host_copies *copies);

/* Asks for a round at once. Returns the value of rounds_ended from which on one has been made. */
uint32_t map_watch_hurry(struct map_watch *watch);

/* Returns false if the thread is stuck in a call, and still runs. */
bool map_watch_stop(struct map_watch *watch);
