/* Brings the keeper's next round forward. */
#include "client_lib/net/keeper_wake.h"

#include "client_lib/client.h"
#include "client_lib/common/clock.h"

void keeper_wake(struct weft *client, uint64_t delay_us)
{
	struct keeper *keeper = &client->keeper;
	uint64_t due_us = clock_us() + delay_us;

	pthread_mutex_lock(&keeper->mutex);
	if (due_us < keeper->due_us) {
		keeper->due_us = due_us;
		pthread_cond_signal(&keeper->woken);
	}
	pthread_mutex_unlock(&keeper->mutex);
}

void keeper_tend_files(struct weft *client)
{
	pthread_mutex_lock(&client->keeper.mutex);
	client->keeper.files_need_tending = true;
	pthread_mutex_unlock(&client->keeper.mutex);
	keeper_wake(client, KEEPER_TEND_DELAY_US);
}
