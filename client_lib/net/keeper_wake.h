/* Waking the keeper, which any layer may do from any thread. Its work is in files/keeper.h. */
#pragma once

#include "layout/base.h"

#include <pthread.h>

#define KEEPER_TEND_DELAY_US 200000 /* between two rounds of the files */

struct weft;

struct keeper {
	pthread_t thread;
	pthread_mutex_t mutex;
	pthread_cond_t woken;
	uint64_t due_us; /* when it must next look around */
	bool files_need_tending;
	bool stopping;
};

/* Has it look around within this time. */
void keeper_wake(struct weft *client, uint64_t delay_us);

/* Says that some file has buffered writes or unwanted locks. */
void keeper_tend_files(struct weft *client);
