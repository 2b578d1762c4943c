/* What needs no wait is done on the poll's thread. The rest is a job for other threads.
 *
 * Taking a name from the kernel needs its directory's lock. A caller may hold that while its own
 * change waits for another mount, which is in the same plight. So such a recall is also answered
 * when the kernel's time-outs have passed. Delivering writes has no such limit, and threads of its
 * own; it waits only for daemons, and for recalls of attributes, which wait for nothing. */
#include "fuse/recalls.h"

#include "common/base/clock.h"
#include "common/process/process.h"
#include "fuse/entries.h"
#include "fuse/held.h"
#include "fuse/polls.h"
#include "fuse/spares.h"
#include "layout/containers/list.h"

#include <stdlib.h>
#include <unistd.h>

#define THREADS_MAX 32        /* for each queue */
#define KERNEL_SLACK_US 50000 /* its time-outs start later than ours, and count in ticks */
#define TICK_US 10000
#define RETRY_US 500

struct job {
	struct heard_recall heard; /* of the kinds that go together */
	/* Returns whether the recall can now be answered. NULL if only time does that. */
	bool (*work)(const struct job *job);
	uint64_t deadline_us; /* 0 if it has none */
	bool is_worked_on, is_answered;
	struct job *prev, *next;
};

struct queue {
	struct job *jobs;
	pthread_cond_t has_job;
	unsigned thread_count, idle_count, job_count;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t thread_ended = PTHREAD_COND_INITIALIZER;
static struct queue notices = {.has_job = PTHREAD_COND_INITIALIZER};
static struct queue early_notices = {.has_job = PTHREAD_COND_INITIALIZER}; /* on one thread */
static struct queue deliveries = {.has_job = PTHREAD_COND_INITIALIZER};
static struct job *begun; /* and those that only wait for their deadlines */
static bool has_timer, is_stopping;

/* The next two need the mutex, and let go of it meanwhile. */

static void answer(struct job *job, bool more_follow)
{
	struct heard_recall heard = job->heard;

	if (job->is_answered)
		return;
	job->is_answered = true;
	pthread_mutex_unlock(&mutex);
	if (heard.recall.kinds)
		polls_answer(heard, more_follow && !heard.recall.is_urgent);
	pthread_mutex_lock(&mutex);
}

static void work_on_first(struct queue *queue)
{
	struct job *job = queue->jobs;

	DL_DELETE(queue->jobs, job);
	queue->job_count--;
	DL_APPEND(begun, job);
	job->is_worked_on = true;
	pthread_mutex_unlock(&mutex);

	bool is_done = job->work(job);

	pthread_mutex_lock(&mutex);
	if (is_done)
		answer(job, queue->jobs != NULL);
	job->is_worked_on = false;
	if (job->is_answered) {
		DL_DELETE(begun, job);
		free(job);
	}
}

static void *work(void *context)
{
	struct queue *queue = context;

	pthread_mutex_lock(&mutex);
	while (!is_stopping) {
		if (queue->jobs) {
			work_on_first(queue);
			continue;
		}
		queue->idle_count++;
		pthread_cond_wait(&queue->has_job, &mutex);
		queue->idle_count--;
	}
	queue->thread_count--;
	pthread_cond_signal(&thread_ended);
	pthread_mutex_unlock(&mutex);
	return NULL;
}

/* Returns false if no job in the list has a deadline left. */
static bool collect_overdue(struct job **list, struct heard_recall *overdue, size_t *count)
{
	uint64_t now_us = clock_us();
	struct job *job, *next;
	bool has_more = false;

	DL_FOREACH_SAFE(*list, job, next) {
		if (job->is_answered || !job->deadline_us)
			continue;
		if (now_us < job->deadline_us || *count == RECALLS_MAX) {
			has_more = true;
			continue;
		}
		overdue[(*count)++] = job->heard;
		job->is_answered = true;
		if (list == &begun && !job->is_worked_on) {
			DL_DELETE(begun, job);
			free(job);
		}
	}
	return has_more;
}

static void *answer_overdue(void *unused)
{
	static struct heard_recall overdue[RECALLS_MAX];

	(void)unused;
	pthread_mutex_lock(&mutex);
	while (!is_stopping) {
		size_t count = 0;
		bool has_more = collect_overdue(&begun, overdue, &count);

		has_more |= collect_overdue(&notices.jobs, overdue, &count);
		has_more |= collect_overdue(&early_notices.jobs, overdue, &count);
		if (!has_more && count == 0)
			break;
		pthread_mutex_unlock(&mutex);
		for (size_t i = 0; i < count; i++)
			polls_answer(overdue[i], i + 1 < count && !overdue[i].recall.is_urgent);
		usleep(TICK_US);
		pthread_mutex_lock(&mutex);
	}
	has_timer = false;
	pthread_cond_signal(&thread_ended);
	pthread_mutex_unlock(&mutex);
	return NULL;
}

static bool start_thread(void *(*run)(void *), void *context)
{
	pthread_t thread;

	return thread_start(&thread, run, context) == 0 && pthread_detach(thread) == 0;
}

static void add_job(struct queue *queue, struct heard_recall heard, uint32_t kind,
		    bool (*job_work)(const struct job *job), uint64_t shown_until_us)
{
	struct job *job = mount_reallocate(NULL, sizeof(*job));

	heard.recall.kinds = kind;
	*job = (struct job){heard, job_work};
	if (queue != &deliveries)
		job->deadline_us = MAX(shown_until_us, clock_us()) + KERNEL_SLACK_US;
	pthread_mutex_lock(&mutex);
	if (!job_work) {
		DL_APPEND(begun, job);
	} else {
		DL_APPEND(queue->jobs, job);
		if (++queue->job_count > queue->idle_count &&
		    queue->thread_count < (queue == &early_notices ? 1 : THREADS_MAX))
			queue->thread_count += start_thread(work, queue);
		pthread_cond_signal(&queue->has_job);
	}
	if (job->deadline_us && !has_timer)
		has_timer = start_thread(answer_overdue, NULL);
	pthread_mutex_unlock(&mutex);
}

static bool await_inode(const struct job *job)
{
	uint64_t unused;

	while (!nodes_recall(job->heard.recall.inode, &unused)) {
		if (clock_us() > job->deadline_us || mount.closing)
			return false;
		usleep(RETRY_US);
	}
	return true;
}

/* An inode that outlasts its names in the kernel is held by something there, such as O_PATH. */
static bool take_names_back(const struct job *job)
{
	uint64_t number = job->heard.recall.inode;
	bool is_done = entries_take_back(number);

	if (S_ISREG(nodes_last_known(number).mode) && nodes_is_held_unopened(number))
		spares_ensure(number);
	/* If the kernel has let go meanwhile, its FORGET may have found no spare to close. */
	if (!nodes_is_held_unopened(number))
		spares_close(number);
	return is_done;
}

/* A failure is kept for the file's handles. */
static bool deliver_writes(const struct job *job)
{
	while (held_deliver(job->heard.recall.inode, HELD_ANY, DELIVERY_EARLY) != 0)
		continue;

	struct open_inode *file = open_inode_find(mount.client, job->heard.recall.inode);

	if (file) {
		(void)!size_updates_publish(file);
		open_inode_put(file);
	}
	return true;
}

static bool deliver_all_writes(const struct job *job)
{
	(void)job;
	(void)!held_deliver_all(TARGETS_MAX);
	files_deliver_all(mount.client);
	return true;
}

/* The next three return whether the lease is given up at once. */

static bool recall_attributes(struct heard_recall heard)
{
	uint64_t shown_until_us;

	if (nodes_recall(heard.recall.inode, &shown_until_us))
		return true;
	add_job(&notices, heard, CACHE_ATTRIBUTES, await_inode, shown_until_us);
	return false;
}

/* A name that the kernel drops is lost to those who work in it, so one that stays is left to
 * expire.
 */
static bool recall_names(struct heard_recall heard)
{
	uint64_t shown_until_us = entries_recall(heard.recall.inode, heard.recall.is_urgent);
	bool is_urgent = heard.recall.is_urgent && shown_until_us > 0;

	if (!is_urgent && shown_until_us > 0 && entries_may_go_soon(heard.recall.inode)) {
		add_job(&early_notices, heard, CACHE_NAMES, take_names_back, shown_until_us);
		return false;
	}
	if (!is_urgent)
		spares_close(heard.recall.inode);
	if (!is_urgent && kernel_has_surely_dropped(shown_until_us))
		return true;
	add_job(&notices, heard, CACHE_NAMES, is_urgent ? take_names_back : NULL, shown_until_us);
	return false;
}

static bool recall_writes(struct heard_recall heard, uint32_t kinds)
{
	nodes_recall_write_lease(heard.recall.inode);
	if (S_ISDIR(nodes_last_known(heard.recall.inode).mode) && !held_has_any(heard.recall.inode))
		return true;
	add_job(&deliveries, heard, kinds, deliver_writes, 0);
	return false;
}

static uint32_t recall(struct heard_recall heard)
{
	uint32_t kinds = heard.recall.kinds, given_up = 0;
	uint32_t writes = kinds & (CACHE_WRITES | CACHE_END);

	if ((kinds & CACHE_ATTRIBUTES) && recall_attributes(heard))
		given_up |= CACHE_ATTRIBUTES;
	if ((kinds & CACHE_NAMES) && recall_names(heard))
		given_up |= CACHE_NAMES;
	if (writes && recall_writes(heard, writes))
		given_up |= writes;
	return given_up;
}

static void lose(uint32_t target)
{
	spares_close_all(target);
	add_job(&deliveries, (struct heard_recall){0}, 0, deliver_all_writes, 0);
}

void recalls_start(void)
{
	client_take_leases(mount.client);
	polls_init((struct poll_handlers){recall, lose});
}

static void free_jobs(struct job *jobs)
{
	struct job *job, *next;

	DL_FOREACH_SAFE(jobs, job, next)
		free(job);
}

void recalls_stop(void)
{
	polls_stop();
	pthread_mutex_lock(&mutex);
	is_stopping = true;
	pthread_cond_broadcast(&notices.has_job);
	pthread_cond_broadcast(&early_notices.has_job);
	pthread_cond_broadcast(&deliveries.has_job);
	while (notices.thread_count + early_notices.thread_count + deliveries.thread_count > 0 ||
	       has_timer)
		pthread_cond_wait(&thread_ended, &mutex);
	pthread_mutex_unlock(&mutex);
	free_jobs(notices.jobs);
	free_jobs(early_notices.jobs);
	free_jobs(deliveries.jobs);
	free_jobs(begun);
	spares_close_all(TARGETS_MAX);
}
