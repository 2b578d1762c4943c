/* Threads that run tasks, the newest first, so that a walk stays deep and its queue short. */
#pragma once

#include "layout/base.h"

#include <pthread.h>

#define POOL_THREADS_MAX 256
#define POOL_BUFFER_BYTES (2 * MIB)

/* Embedded in its owner. run() gets the thread's buffer, and may free the task. */
struct task {
	struct task *next;
	void (*run)(struct task *task, char *buffer);
};

struct pool {
	pthread_mutex_t mutex;
	pthread_cond_t has_work, is_idle;
	struct task *tasks;
	size_t waiting, running;
	bool is_closing;
	uint32_t thread_count;
	struct worker {
		struct pool *pool;
		pthread_t thread;
		char *buffer;
	} workers[POOL_THREADS_MAX];
};

/* Starts as many of the threads as it can. Returns 0, or a negative errno if that is none. */
MUST_CHECK int pool_init(struct pool *pool, uint32_t thread_count);
void pool_fini(struct pool *pool);

void pool_add(struct pool *pool, struct task *task);

/* Whether so many tasks wait that the caller should do the next one itself. */
bool pool_is_crowded(struct pool *pool);

/* Returns true once no task is left, or false when the time is up. */
bool pool_wait(struct pool *pool, uint32_t timeout_ms);
