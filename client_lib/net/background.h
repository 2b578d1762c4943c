/* A thread of the client's own, which sleeps until it is due and then does one round of its work.
 */
#pragma once

#include "layout/base.h"

#include <pthread.h>

struct weft;

struct background {
	pthread_t thread;
	pthread_mutex_t mutex;
	pthread_cond_t woken;
	uint64_t due_us;
	bool started, stopping;
	struct weft *client;
	void (*round)(struct weft *client);
};

MUST_CHECK int background_start(struct background *background, struct weft *client,
				void (*round)(struct weft *client));

/* Also for one that is all zeros. Waits for the round under way. It may still be woken, to no
 * effect. */
void background_stop(struct background *background);

/* Has a round begin within this time. Safe on any thread. */
void background_wake(struct background *background, uint64_t delay_us);
