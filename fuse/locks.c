/* fcntl(2) and flock(2) locks. A request that has to wait holds no thread: it joins a list, and one
 * thread tries them all again, at once when this mount lets a lock go, and else now and then. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/process/process.h"
#include "fuse/callers.h"
#include "fuse/handlers.h"
#include "fuse/loop.h"
#include "fuse/pages.h"
#include "layout/containers/list.h"

#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define WAITERS_MAX 65536
#define RETRY_DELAY_US_MIN 500
#define RETRY_DELAY_US_MAX 40000
#define IDLE_US (3600 * 1000000ULL)
#define TRY_US_MAX 1000000 /* one file's daemon being away must not hold up the others */

/* A flock of another mount may belong to a file that its program has closed already, and whose
 * RELEASE is on its way. So even LOCK_NB is refused only after this long. */
#define FOREIGN_RELEASE_US 200000

struct waiter {
	fuse_req_t request;
	struct weft_file *file;
	struct lock lock;
	bool held_before; /* the owner had a lock on part of the range */
	bool sleeps;      /* until the lock is free, or a signal comes */
	uint64_t arrived_us, tried_us, answered_us;
	uint64_t delay_us;
	struct waiter *prev, *next;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct waiter *arrivals; /* that the thread has not taken over yet */
static atomic_uint waiter_count;
static atomic_bool eased, stopping;
static pthread_cond_t woken;
static bool is_woken;
static pthread_t thread;
static bool thread_started;

static void wake_up(void)
{
	pthread_mutex_lock(&mutex);
	is_woken = true;
	pthread_cond_signal(&woken);
	pthread_mutex_unlock(&mutex);
}

void locks_eased(void)
{
	if (waiter_count > 0 && !atomic_exchange(&eased, true))
		wake_up();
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

static int change_lock(struct weft_file *file, struct lock lock, bool *in_this_mount)
{
	if (lock.mode != LOCK_MODE_EXCLUSIVE &&
	    locks_held(file_inode(file), lock) == LOCK_MODE_EXCLUSIVE)
		pages_write_back_maps(open_inode_number(file_inode(file)));

	int error = locks_try(file, lock, in_this_mount);

	/* close(2) returns before the kernel's RELEASE has been served, which may free the lock. */
	if (error == -EAGAIN && *in_this_mount && loop_await_releases())
		error = locks_try(file, lock, in_this_mount);
	if (!error && lock.mode != LOCK_MODE_EXCLUSIVE)
		locks_eased();
	return error;
}

/* Returns -EBUSY if it has to be tried again. */
static int try_lock(struct waiter *waiter)
{
	bool in_this_mount;

	waiter->held_before = locks_held(file_inode(waiter->file), waiter->lock) != LOCK_MODE_NONE;

	int error = change_lock(waiter->file, waiter->lock, &in_this_mount);
	bool may_be_closed = waiter->lock.space == LOCK_SPACE_FLOCK && !in_this_mount &&
			     waiter->tried_us - waiter->arrived_us < FOREIGN_RELEASE_US;

	if (error == -EAGAIN && (waiter->sleeps || may_be_closed))
		return -EBUSY;
	return error;
}

/* A caller who is told of a failure will not unlock. */
static void take_back(const struct waiter *waiter)
{
	struct lock unlock = waiter->lock;

	unlock.mode = LOCK_MODE_NONE;
	wait_set_abandonment(NULL, NULL);
	locks_give_up(file_inode(waiter->file), unlock);
	locks_eased();
}

/* Answers a request that has no more to wait for. */
static void conclude(const struct waiter *waiter, int error)
{
	request_begin(waiter->request);
	if (!error && waiter->lock.mode != LOCK_MODE_NONE) {
		error = revalidate(waiter->file);
		if (error && !waiter->held_before)
			take_back(waiter);
	}
	reply_status(waiter->request, error);
}

static void *conclude_granted(void *waiter)
{
	conclude(waiter, 0);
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

/* Returns -EBUSY if it has to wait on. */
static int try_again(struct waiter *waiter, bool now)
{
	if (stopping || is_called_off(waiter))
		return stopping ? -EIO : -EINTR;
	if (!now && clock_us() < waiter->tried_us + waiter->delay_us)
		return -EBUSY;
	waiter->tried_us = clock_us();
	waiter->delay_us = MIN(2 * waiter->delay_us, RETRY_DELAY_US_MAX);
	wait_set_abandonment(try_is_abandoned, waiter);

	int error = try_lock(waiter);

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

/* Catching up with a file may take long, so a granted lock gets a thread of its own. */
static void dismiss(struct waiter *waiter, int error)
{
	pthread_t own;

	if (!error && thread_start(&own, conclude_granted, waiter) == 0) {
		pthread_detach(own);
		return;
	}
	conclude(waiter, error);
	free(waiter);
	waiter_count--;
}

static void sleep_for(uint64_t duration_us)
{
	struct timespec deadline = clock_deadline(CLOCK_MONOTONIC, duration_us);

	pthread_mutex_lock(&mutex);
	if (!is_woken)
		pthread_cond_timedwait(&woken, &mutex, &deadline);
	is_woken = false;
	pthread_mutex_unlock(&mutex);
}

static void *serve_waiters(void *unused)
{
	struct waiter *waiters = NULL, *waiter, *next;

	(void)unused;
	for (bool last_round = false; !last_round;) {
		uint64_t delay_us = RETRY_DELAY_US_MAX;
		bool now = atomic_exchange(&eased, false);

		last_round = stopping;
		pthread_mutex_lock(&mutex);
		DL_CONCAT(waiters, arrivals);
		arrivals = NULL;
		pthread_mutex_unlock(&mutex);
		DL_FOREACH_SAFE(waiters, waiter, next) {
			int error = try_again(waiter, now);

			delay_us = MIN(delay_us, waiter->delay_us);
			if (error != -EBUSY) {
				DL_DELETE(waiters, waiter);
				dismiss(waiter, error);
			}
		}
		if (!last_round)
			sleep_for(waiters ? delay_us : IDLE_US);
	}
	return NULL;
}

static int enqueue(struct waiter model)
{
	struct waiter *waiter = waiter_count < WAITERS_MAX ? malloc(sizeof(*waiter)) : NULL;

	pthread_mutex_lock(&mutex);
	if (!thread_started)
		thread_started = thread_start(&thread, serve_waiters, NULL) == 0;

	bool queued = waiter && thread_started;

	if (queued) {
		*waiter = model;
		DL_APPEND(arrivals, waiter);
		waiter_count++;
	}
	pthread_mutex_unlock(&mutex);
	if (queued)
		wake_up();
	else
		free(waiter);
	return queued ? 0 : -ENOLCK;
}

void locks_stop(void)
{
	stopping = true;
	wake_up();
	if (thread_started)
		pthread_join(thread, NULL);
	while (waiter_count > 0)
		usleep(1000);
}

static void set_lock(fuse_req_t request, const struct fuse_file_info *info, struct lock lock,
		     bool sleeps)
{
	uint64_t now_us = clock_us();
	struct waiter waiter = {.request = request,
				.file = handle_of(info)->file,
				.lock = lock,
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

void locks_close(fuse_req_t request, struct handle *handle, uint64_t owner, int status)
{
	struct open_inode *inode = file_inode(handle->file);
	struct lock all = {.owner = owner, .space = LOCK_SPACE_RANGE, .end = LOCK_END_OF_FILE};
	int error = locks_held(inode, all) ? change_lock(handle->file, all, &(bool){false}) : 0;

	/* The kernel will not ask again, so what has failed is seen through without the caller. */
	open_inode_hold(inode);
	reply_status(request, status ? status : error);
	if (error) {
		wait_set_abandonment(NULL, NULL);
		locks_give_up(inode, all);
		locks_eased();
	}
	open_inode_put(inode);
}

void locks_add_handlers(struct fuse_lowlevel_ops *table)
{
	clock_condition_init(&woken);
	table->setlk = on_setlk;
	table->getlk = on_getlk;
	table->flock = on_flock;
}
