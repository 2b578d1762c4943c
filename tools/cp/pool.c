/* Threads that run tasks. */
#include "tools/cp/pool.h"

#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "layout/containers/list.h"

#include <stdlib.h>
#include <time.h>

#define CROWD 4096

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct pool *pool = worker->pool;

	pthread_mutex_lock(&pool->mutex);
	while (pool->tasks || !pool->is_closing) {
		struct task *task = pool->tasks;

		if (!task) {
			pthread_cond_wait(&pool->has_work, &pool->mutex);
			continue;
		}
		pool->tasks = task->next;
		pool->waiting--;
		pool->running++;
		pthread_mutex_unlock(&pool->mutex);
		task->run(task, worker->buffer);
		pthread_mutex_lock(&pool->mutex);
		if (--pool->running == 0 && !pool->tasks)
			pthread_cond_signal(&pool->is_idle);
	}
	pthread_mutex_unlock(&pool->mutex);
	return NULL;
}

int pool_init(struct pool *pool, uint32_t thread_count)
{
	int error = 0;

	*pool = (struct pool){
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.is_idle = PTHREAD_COND_INITIALIZER,
	};
	while (!error && pool->thread_count < thread_count) {
		struct worker *worker = &pool->workers[pool->thread_count];

		*worker = (struct worker){.pool = pool, .buffer = buffer_new(POOL_BUFFER_BYTES)};
		error = worker->buffer ? -pthread_create(&worker->thread, NULL, work, worker)
				       : -ENOMEM;
		if (error)
			free(worker->buffer);
		else
			pool->thread_count++;
	}
	return pool->thread_count > 0 ? 0 : error;
}

void pool_fini(struct pool *pool)
{
	pthread_mutex_lock(&pool->mutex);
	pool->is_closing = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->mutex);
	for (uint32_t i = 0; i < pool->thread_count; i++) {
		pthread_join(pool->workers[i].thread, NULL);
		free(pool->workers[i].buffer);
	}
}

void pool_add(struct pool *pool, struct task *task)
{
	pthread_mutex_lock(&pool->mutex);
	LL_PREPEND(pool->tasks, task);
	pool->waiting++;
	pthread_mutex_unlock(&pool->mutex);
	pthread_cond_signal(&pool->has_work);
}

bool pool_is_crowded(struct pool *pool)
{
	pthread_mutex_lock(&pool->mutex);
	bool is_crowded = pool->waiting >= CROWD;
	pthread_mutex_unlock(&pool->mutex);
	return is_crowded;
}

bool pool_wait(struct pool *pool, uint32_t timeout_ms)
{
	struct timespec deadline = clock_deadline(CLOCK_REALTIME, timeout_ms * 1000ULL);

	pthread_mutex_lock(&pool->mutex);
	if (pool->tasks || pool->running)
		pthread_cond_timedwait(&pool->is_idle, &pool->mutex, &deadline);
	bool is_idle = !pool->tasks && !pool->running;
	pthread_mutex_unlock(&pool->mutex);
	return is_idle;
}
