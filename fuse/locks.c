/* fcntl(2) and flock(2) locks. A request that has to wait holds no thread: it joins a list for its
 * file's home. One thread for each list asks that home whose turn it is, and tries that one again.
 */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/process/process.h"
#include "fuse/callers.h"
#include "fuse/handlers.h"
#include "fuse/held.h"
#include "fuse/loop.h"
#include "fuse/pages.h"
#include "layout/containers/list.h"

#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define WAITERS_MAX 65536
#define RETRY_DELAY_US_MIN 500
#define RETRY_DELAY_US_MAX 40000
#define LISTEN_MS 50 /* between two looks for signals and for new waiters */
#define FIRST_RENEWAL_US 100000
#define OWNER_BUCKETS 1024
#define TRY_US_MAX 1000000 /* a daemon that is away must not hold up the others */

/* A flock of another mount may belong to a file that its program has closed already, and whose
 * RELEASE is on its way. So even LOCK_NB is refused only after this long. */
#define FOREIGN_RELEASE_US 200000

struct waiter {
	fuse_req_t request;
	struct weft_file *file;
	struct lock_attempt attempt;
	bool held_before; /* the owner had a lock on part of the range */
	bool sleeps;      /* until the lock is free, or a signal comes */
	bool was_examined;
	bool is_of_a_process; /* and not of an open file description; once it was examined */
	unsigned grants_seen; /* of its owner's bucket, then */
	int result;
	uint64_t arrived_us, tried_us, answered_us;
	uint64_t delay_us; /* between tries, while it has no place in its file's queue */
	struct waiter *prev, *next;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t woken;
static struct home {
	struct waiter *arrivals; /* that the thread has not taken over yet */
	bool has_thread;
} homes[TARGETS_MAX];
static atomic_uint waiter_count, thread_count;
static atomic_bool stopping;
static atomic_uint grants[OWNER_BUCKETS]; /* of fcntl(2) locks */

static atomic_uint *grants_to(uint64_t owner)
{
	return &grants[owner % OWNER_BUCKETS];
}

/* What others wrote before they unlocked must be seen now, in maps too. */
static int revalidate(struct weft_file *file)
{
	struct inode inode;
	int error = nodes_get(open_inode_number(file_inode(file)), &inode, &(double){0});

	if (error)
		return error;
	pages_catch_up(&inode, file);
	return mount.closing ? -ENOTCONN : 0;
}

static int change_lock(struct weft_file *file, struct lock_attempt *attempt)
{
	struct lock lock = attempt->request.lock;

	if (lock.mode != LOCK_MODE_EXCLUSIVE &&
	    locks_held(file_inode(file), lock) == LOCK_MODE_EXCLUSIVE)
		pages_write_back_maps(open_inode_number(file_inode(file)));

	int error = locks_try(file, attempt);

	/* close(2) returns before the kernel's RELEASE has been served, which may free the lock. */
	if (error == -EAGAIN && attempt->in_this_client && !attempt->is_queued &&
	    loop_await_releases())
		error = locks_try(file, attempt);
	if (!error && lock.space == LOCK_SPACE_RANGE && lock.mode != LOCK_MODE_NONE)
		++*grants_to(lock.owner);
	return error;
}

/* Returns -EBUSY if it has to be tried again. */
static int try_lock(struct waiter *waiter)
{
	struct lock lock = waiter->attempt.request.lock;

	waiter->held_before = locks_held(file_inode(waiter->file), lock) != LOCK_MODE_NONE;

	int error = change_lock(waiter->file, &waiter->attempt);
	bool may_be_closed = lock.space == LOCK_SPACE_FLOCK && !waiter->attempt.in_this_client &&
			     waiter->tried_us - waiter->arrived_us < FOREIGN_RELEASE_US;

	if (error == -EAGAIN && (waiter->sleeps || may_be_closed))
		return -EBUSY;
	return error;
}

/* A caller who is told of a failure will not unlock. */
static void take_back(const struct waiter *waiter)
{
	struct lock unlock = waiter->attempt.request.lock;

	unlock.mode = LOCK_MODE_NONE;
	request_leave_caller();
	locks_give_up(file_inode(waiter->file), unlock);
}

/* Answers a request that has no more to wait for. */
static void conclude(const struct waiter *waiter, int error)
{
	request_begin(waiter->request);
	if (!error && waiter->attempt.request.lock.mode != LOCK_MODE_NONE) {
		error = revalidate(waiter->file);
		if (error && !waiter->held_before)
			take_back(waiter);
	}
	reply_status(waiter->request, error);
}

static void *finish(void *argument)
{
	struct waiter *waiter = argument;

	request_leave_caller();
	locks_leave(waiter->file, &waiter->attempt);
	conclude(waiter, waiter->result);
	free(waiter);
	waiter_count--;
	return NULL;
}

static bool is_called_off(const struct waiter *waiter)
{
	if (!fuse_req_interrupted(waiter->request))
		return false;
	return waiter->sleeps || caller_is_dying(fuse_req_ctx(waiter->request)->pid);
}

static bool try_is_abandoned(void *context)
{
	const struct waiter *waiter = context;

	return stopping || is_called_off(waiter) || clock_us() - waiter->tried_us > TRY_US_MAX;
}

/* As in Linux, only processes that wait in F_SETLKW can be deadlocked. The search costs the daemons
 * requests, so it is not asked for while a wait is short, or its owner holds nothing. */
static void consider_deadlock(struct waiter *waiter)
{
	struct lock_request *request = &waiter->attempt.request;
	unsigned granted = *grants_to(request->lock.owner);
	bool may_hold = granted != waiter->grants_seen;

	if (request->order != LOCK_ORDER_WAIT || request->lock.space != LOCK_SPACE_RANGE ||
	    clock_us() - waiter->arrived_us < FIRST_RENEWAL_US)
		return;
	if (!waiter->was_examined) {
		waiter->was_examined = true;
		waiter->grants_seen = granted;
		waiter->is_of_a_process =
			!caller_awaits_description_lock(fuse_req_ctx(waiter->request)->pid);
		may_hold = locks_owner_may_hold_ranges(mount.client, request->lock.owner);
	}
	if (waiter->is_of_a_process && may_hold)
		request->order = LOCK_ORDER_WAIT_UNLESS_DEADLOCKED;
}

static uint64_t next_try_us(const struct waiter *waiter)
{
	if (!waiter->attempt.is_queued)
		return waiter->tried_us + waiter->delay_us;
	if (waiter->tried_us - waiter->arrived_us < FIRST_RENEWAL_US)
		return waiter->arrived_us + FIRST_RENEWAL_US;
	return waiter->tried_us + LOCK_ASK_AGAIN_MS * 1000ULL;
}

/* Returns -EBUSY if it has to wait on. */
static int try_again(struct waiter *waiter, bool now)
{
	if (stopping || is_called_off(waiter))
		return stopping ? -EIO : -EINTR;
	if (!now && clock_us() < next_try_us(waiter))
		return -EBUSY;
	waiter->tried_us = clock_us();
	waiter->delay_us = MIN(2 * waiter->delay_us, RETRY_DELAY_US_MAX);
	consider_deadlock(waiter);
	wait_set_abandonment(try_is_abandoned, waiter);

	int error = try_lock(waiter);

	request_leave_caller();
	if (error != -EINTR) {
		waiter->answered_us = clock_us();
		return error;
	}
	if (clock_us() - waiter->answered_us < client_timeout_ms(mount.client) * 1000ULL)
		return -EBUSY;
	log_line("a lock failed: the daemon of target %u does not answer",
		 inode_home(open_inode_number(file_inode(waiter->file))));
	return -EIO;
}

/* Catching up with a file may take long, and so may leaving its queue: each gets its own thread. */
static void dismiss(struct waiter *waiter, int result)
{
	pthread_t own;

	waiter->result = result;
	if ((!result || waiter->attempt.is_queued) && thread_start(&own, finish, waiter) == 0)
		pthread_detach(own);
	else
		finish(waiter);
}

/* Ends early when a waiter arrives. */
static void sleep_until(const struct home *home, uint64_t until_us)
{
	struct timespec deadline =
		clock_deadline(CLOCK_MONOTONIC, until_us - MIN(until_us, clock_us()));

	pthread_mutex_lock(&mutex);
	while (!home->arrivals && !stopping &&
	       pthread_cond_timedwait(&woken, &mutex, &deadline) == 0)
		continue;
	pthread_mutex_unlock(&mutex);
}

/* Waits until some waiter should be tried. Returns its number, if the home has named one. */
static uint64_t await_turn(const struct home *home, const struct waiter *waiters)
{
	uint64_t now_us = clock_us(), until_us = now_us + LISTEN_MS * 1000ULL, called = 0;
	const struct waiter *waiter;
	bool any_is_queued = false;

	DL_FOREACH(waiters, waiter) {
		any_is_queued |= waiter->attempt.is_queued;
		until_us = MIN(until_us, MAX(now_us, next_try_us(waiter)));
	}
	if (any_is_queued &&
	    locks_await_turn(mount.client, (uint32_t)(home - homes),
			     (uint32_t)((until_us - now_us + 999) / 1000), &called) == 0 &&
	    called)
		return called;
	sleep_until(home, until_us);
	return 0;
}

/* Returns false, and gives up the home, if there are no waiters at all. */
static bool take_arrivals(struct home *home, struct waiter **waiters)
{
	pthread_mutex_lock(&mutex);
	DL_CONCAT(*waiters, home->arrivals);
	home->arrivals = NULL;
	home->has_thread = *waiters != NULL;
	pthread_mutex_unlock(&mutex);
	return *waiters != NULL;
}

static void *serve_waiters(void *home)
{
	struct waiter *waiters = NULL, *waiter, *next;
	uint64_t called = 0;

	while (take_arrivals(home, &waiters)) {
		bool is_stray = called != 0;

		DL_FOREACH_SAFE(waiters, waiter, next) {
			bool is_called = called && waiter->attempt.request.waiter == called;
			int error = try_again(waiter, is_called);

			is_stray &= !is_called;
			if (error != -EBUSY) {
				DL_DELETE(waiters, waiter);
				dismiss(waiter, error);
			}
		}
		/* The home has named one that is about to arrive, or has gone. */
		if (is_stray)
			sleep_until(home, clock_us() + RETRY_DELAY_US_MIN);
		called = waiters ? await_turn(home, waiters) : 0;
	}
	thread_count--;
	return NULL;
}

/* Under the mutex. */
static bool start_thread(struct home *home)
{
	pthread_t thread;

	if (thread_start(&thread, serve_waiters, home) != 0)
		return false;
	pthread_detach(thread);
	thread_count++;
	return true;
}

static int enqueue(struct waiter model)
{
	struct home *home = &homes[inode_home(open_inode_number(file_inode(model.file)))];
	struct waiter *waiter = waiter_count < WAITERS_MAX ? malloc(sizeof(*waiter)) : NULL;

	pthread_mutex_lock(&mutex);
	if (!home->has_thread)
		home->has_thread = start_thread(home);

	bool queued = waiter && home->has_thread;

	if (queued) {
		*waiter = model;
		DL_APPEND(home->arrivals, waiter);
		waiter_count++;
		pthread_cond_broadcast(&woken);
	}
	pthread_mutex_unlock(&mutex);
	if (!queued)
		free(waiter);
	return queued ? 0 : -ENOLCK;
}

void locks_stop(void)
{
	pthread_mutex_lock(&mutex);
	stopping = true;
	pthread_cond_broadcast(&woken);
	pthread_mutex_unlock(&mutex);
	while (waiter_count > 0 || thread_count > 0)
		usleep(1000);
}

static void set_lock(fuse_req_t request, const struct fuse_file_info *info, struct lock lock,
		     bool sleeps)
{
	uint64_t now_us = clock_us();
	struct waiter waiter = {.request = request,
				.file = handle_of(info)->file,
				.attempt = locks_begin(handle_of(info)->file, lock, sleeps),
				.sleeps = sleeps,
				.arrived_us = now_us,
				.tried_us = now_us,
				.answered_us = now_us,
				.delay_us = RETRY_DELAY_US_MIN};

	request_begin(request);

	int error = try_lock(&waiter);
	if (error == -EBUSY) {
		error = enqueue(waiter);
		if (!error)
			return;
	}
	locks_leave(waiter.file, &waiter.attempt);
	conclude(&waiter, error);
}

static struct lock lock_of(const struct flock *range, uint64_t owner)
{
	return (struct lock){
		.owner = owner,
		.space = LOCK_SPACE_RANGE,
		.mode = range->l_type == F_WRLCK   ? LOCK_MODE_EXCLUSIVE
			: range->l_type == F_RDLCK ? LOCK_MODE_SHARED
						   : LOCK_MODE_NONE,
		.pid = (uint32_t)range->l_pid,
		.start = (uint64_t)range->l_start,
		.end = range->l_len ? (uint64_t)range->l_start + (uint64_t)range->l_len
				    : LOCK_END_OF_FILE,
	};
}

static void on_setlk(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info,
		     struct flock *range, int sleeps)
{
	(void)number;
	set_lock(request, info, lock_of(range, info->lock_owner), sleeps);
}

static void on_flock(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info,
		     int operation)
{
	struct lock lock = {
		.owner = info->lock_owner,
		.space = LOCK_SPACE_FLOCK,
		.mode = operation & LOCK_EX   ? LOCK_MODE_EXCLUSIVE
			: operation & LOCK_SH ? LOCK_MODE_SHARED
					      : LOCK_MODE_NONE,
		.end = LOCK_END_OF_FILE,
	};

	(void)number;
	set_lock(request, info, lock, !(operation & LOCK_NB));
}

static void on_getlk(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info,
		     struct flock *range)
{
	struct locked_reply answer;
	const struct lock *holder = &answer.holder;

	(void)number;
	request_begin(request);
	loop_await_releases();

	int error = locks_test(handle_of(info)->file, lock_of(range, info->lock_owner), &answer);
	if (error) {
		reply_status(request, error);
		return;
	}
	range->l_type = F_UNLCK;
	if (answer.conflict)
		*range = (struct flock){
			.l_type = holder->mode == LOCK_MODE_EXCLUSIVE ? F_WRLCK : F_RDLCK,
			.l_start = (off_t)holder->start,
			.l_len = holder->end == LOCK_END_OF_FILE
					 ? 0
					 : (off_t)(holder->end - holder->start),
			.l_pid = answer.ours ? (pid_t)holder->pid : 0,
		};
	fuse_reply_lock(request, range);
}

static struct lock all_ranges_of(uint64_t owner)
{
	return (struct lock){.owner = owner, .space = LOCK_SPACE_RANGE, .end = LOCK_END_OF_FILE};
}

int locks_close(struct handle *handle, uint64_t owner)
{
	struct lock all = all_ranges_of(owner);
	struct lock_attempt attempt = locks_begin(handle->file, all, false);

	return locks_held(file_inode(handle->file), all) ? change_lock(handle->file, &attempt) : 0;
}

void locks_close_unasked(struct open_inode *inode, uint64_t owner)
{
	request_leave_caller();
	while (held_deliver(open_inode_number(inode), HELD_APPENDS, DELIVERY_AT_CLOSE) != 0)
		continue;
	locks_give_up(inode, all_ranges_of(owner));
}

void locks_add_handlers(struct fuse_lowlevel_ops *table)
{
	clock_condition_init(&woken);
	table->setlk = on_setlk;
	table->getlk = on_getlk;
	table->flock = on_flock;
}
