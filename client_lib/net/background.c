/* Sleeping until the earliest time that anyone has asked for. */
#include "client_lib/net/background.h"

#include "client_lib/client.h"
#include "common/base/clock.h"
#include "common/process/process.h"

#define NEVER UINT64_MAX
#define SLEEP_US_MAX (3600 * 1000000ULL)

/* Returns false when it is time to stop. */
static bool sleep_until_due(struct background *background)
{
	uint64_t now_us;

	pthread_mutex_lock(&background->mutex);
	while (!background->stopping && (now_us = clock_us()) < background->due_us) {
		struct timespec deadline = clock_deadline(
			CLOCK_MONOTONIC, MIN(background->due_us - now_us, SLEEP_US_MAX));

		pthread_cond_timedwait(&background->woken, &background->mutex, &deadline);
	}
	background->due_us = NEVER;

	bool go_on = !background->stopping;

	pthread_mutex_unlock(&background->mutex);
	return go_on;
}

static void *work(void *argument)
{
	struct background *background = argument;

	while (sleep_until_due(background))
		background->round(background->client);
	return NULL;
}

int background_start(struct background *background, struct weft *client,
		     void (*round)(struct weft *client))
{
	*background = (struct background){.mutex = PTHREAD_MUTEX_INITIALIZER,
					  .due_us = NEVER,
					  .client = client,
					  .round = round};
	clock_condition_init(&background->woken);

	int error = thread_start(&background->thread, work, background);

	background->started = !error;
	return error;
}

void background_stop(struct background *background)
{
	pthread_mutex_lock(&background->mutex);
	background->stopping = true;
	pthread_cond_signal(&background->woken);
	pthread_mutex_unlock(&background->mutex);
	if (background->started)
		pthread_join(background->thread, NULL);
}

void background_wake(struct background *background, uint64_t delay_us)
{
	uint64_t due_us = clock_us() + delay_us;

	pthread_mutex_lock(&background->mutex);
	if (due_us < background->due_us) {
		background->due_us = due_us;
		pthread_cond_signal(&background->woken);
	}
	pthread_mutex_unlock(&background->mutex);
}
