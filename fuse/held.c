/* A plain list: there are about as many as there are processes that write. */
#include "fuse/held.h"

#include "common/base/clock.h"
#include "common/process/process.h"
#include "layout/containers/list.h"

#include <stdlib.h>
#include <string.h>

#define HELD_MAX 256
#define TICK_US 5000
#define IDLE_TICKS 20 /* before the timer sleeps; waking it for each file would cost more */

struct query {
	enum held_kind kinds;
	uint64_t number; /* 0 for any */
	bool takes_directory;
	const char *name; /* then the number is a directory's */
	uint32_t target;  /* TARGETS_MAX for any */
	uint64_t due_us;  /* if not 0, the latest */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct held *all; /* oldest first */
static atomic_uint count;

static struct {
	pthread_t thread;
	pthread_cond_t woken;
	bool is_running, is_stopping;
	unsigned idle_ticks;
} timer;

static bool matches(const struct held *held, struct query query)
{
	if (query.name)
		return held->directory == query.number && strcmp(held->name, query.name) == 0;
	if (!(held->kind & query.kinds) || (query.due_us && held->due_us > query.due_us))
		return false;
	if (query.number == 0)
		return query.target == TARGETS_MAX || inode_home(held->number) == query.target;
	return held->number == query.number ||
	       (query.takes_directory &&
		(held->directory == query.number || held->part == query.number));
}

/* Takes a reference to each of up to so many. Returns how many there are. */
static size_t collect(struct query query, struct held **found, size_t capacity)
{
	struct held *held;
	size_t taken = 0;

	if (count == 0)
		return 0;
	pthread_mutex_lock(&mutex);
	DL_FOREACH(all, held)
		if (taken < capacity && matches(held, query)) {
			held->references++;
			found[taken++] = held;
		}
	pthread_mutex_unlock(&mutex);
	return taken;
}

static void put(struct held *held)
{
	pthread_mutex_lock(&mutex);

	bool is_last = --held->references == 0;

	pthread_mutex_unlock(&mutex);
	if (!is_last)
		return;
	pthread_mutex_destroy(&held->mutex);
	free(held->data);
	free(held);
}

void held_unlock(struct held *held)
{
	pthread_mutex_unlock(&held->mutex);
	put(held);
}

/* Returns 1 if it is locked. Otherwise it is over, or the wait has failed, and the reference goes.
 */
static int lock(struct held *held)
{
	int error = wait_for_mutex(mount.client, &held->mutex);

	if (!error && !held->is_over)
		return 1;
	if (!error)
		pthread_mutex_unlock(&held->mutex);
	put(held);
	return MIN(error, 0);
}

static int lock_first(struct query query, struct held **held)
{
	int result = collect(query, held, 1) ? lock(*held) : 0;

	if (result <= 0)
		*held = NULL;
	return MIN(result, 0);
}

int held_lock(uint64_t number, struct held **held)
{
	return lock_first((struct query){HELD_ANY, number}, held);
}

int held_lock_name(uint64_t directory, const char *name, struct held **held)
{
	return lock_first((struct query){HELD_FILE, directory, .name = name}, held);
}

void held_discard(struct held *held)
{
	held->is_over = true;
	pthread_mutex_lock(&mutex);
	DL_DELETE(all, held);
	count--;
	held->references--;
	pthread_mutex_unlock(&mutex);
	held_unlock(held);
}

/* The caller may be another process than the writer, so its death must not end the delivery. */
int held_deliver_locked(struct held *held, enum delivery_reason reason)
{
	request_outlast_caller();
	held->deliver(held, reason);
	held_discard(held);
	return request_rejoin_caller();
}

static int deliver_matching(struct query query, enum delivery_reason reason)
{
	struct held *found[HELD_MAX];
	size_t found_count = collect(query, found, HELD_MAX);
	int result = 0;

	for (size_t i = 0; i < found_count; i++) {
		if (result < 0)
			put(found[i]);
		else if ((result = lock(found[i])) > 0)
			result = held_deliver_locked(found[i], reason);
	}
	return result;
}

int held_deliver(uint64_t number, enum held_kind kinds, enum delivery_reason reason)
{
	return number ? deliver_matching((struct query){kinds, number, true}, reason) : 0;
}

int held_deliver_all(uint32_t target)
{
	return deliver_matching((struct query){HELD_ANY, .target = target}, DELIVERY_EARLY);
}

bool held_has_any(uint64_t number)
{
	struct held *held;

	if (collect((struct query){HELD_ANY, number, true}, &held, 1) == 0)
		return false;
	put(held);
	return true;
}

static void *deliver_on_time(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&mutex);
	while (!timer.is_stopping) {
		struct timespec deadline = clock_deadline(CLOCK_MONOTONIC, TICK_US);

		timer.idle_ticks = all ? 0 : timer.idle_ticks + 1;
		if (timer.idle_ticks >= IDLE_TICKS)
			pthread_cond_wait(&timer.woken, &mutex);
		else
			pthread_cond_timedwait(&timer.woken, &mutex, &deadline);
		pthread_mutex_unlock(&mutex);
		(void)!deliver_matching(
			(struct query){HELD_ANY, .target = TARGETS_MAX, .due_us = clock_us()},
			DELIVERY_EARLY);
		pthread_mutex_lock(&mutex);
	}
	pthread_mutex_unlock(&mutex);
	return NULL;
}

/* Needs the mutex. */
static bool wake_timer(void)
{
	if (!timer.is_running && !timer.is_stopping) {
		clock_condition_init(&timer.woken);
		timer.is_running = thread_start(&timer.thread, deliver_on_time, NULL) == 0;
	}
	if (timer.idle_ticks >= IDLE_TICKS)
		pthread_cond_signal(&timer.woken);
	timer.idle_ticks = 0;
	return timer.is_running;
}

bool held_add(struct held *held)
{
	pthread_mutex_init(&held->mutex, NULL);
	pthread_mutex_lock(&held->mutex);
	pthread_mutex_lock(&mutex);

	bool has_room = count < HELD_MAX && !mount.is_ending && wake_timer();

	held->references = has_room ? 2 : 1; /* the list's, and the caller's */
	if (has_room) {
		DL_APPEND(all, held);
		count++;
	}
	pthread_mutex_unlock(&mutex);
	if (!has_room)
		held_unlock(held);
	return has_room;
}

void held_store(struct held *held, const void *data, size_t bytes, size_t offset)
{
	held->bytes = MAX(held->bytes, offset + bytes);
	if (held->bytes > held->capacity) {
		held->capacity = MIN(2 * held->bytes, SMALL_FILE_BYTES_MAX);
		held->data = mount_reallocate(held->data, held->capacity);
	}
	memcpy(held->data + offset, data, bytes);
}

void held_stop(void)
{
	pthread_mutex_lock(&mutex);
	timer.is_stopping = true;
	if (timer.is_running)
		pthread_cond_signal(&timer.woken);
	pthread_mutex_unlock(&mutex);
	if (timer.is_running)
		pthread_join(timer.thread, NULL);
	(void)!held_deliver_all(TARGETS_MAX);
}
