/* A queue of transfers, and a few threads that start when they are first needed. */
#include "engine/data/background.h"

#include "engine/error.h"
#include "layout/containers/list.h"

#include <signal.h>

#define THREADS_MAX 4
#define QUEUED_MAX 65536

struct job {
	struct transfer transfer;
	void (*notify)(void *context);
	void *context;
	bool over;
	bool disowned;
	struct saved_error saved_error;
	struct job *prev, *next;
};

static struct {
	pthread_mutex_t mutex;
	pthread_cond_t work_queued;
	pthread_cond_t work_done;
	struct job *queue;
	size_t queued;
	pthread_t threads[THREADS_MAX];
	size_t thread_count;
	size_t busy_count;
	bool stopping;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};

static struct job *take_job(void)
{
	pthread_mutex_lock(&pool.mutex);
	while (!pool.queue && !pool.stopping)
		pthread_cond_wait(&pool.work_queued, &pool.mutex);

	struct job *job = pool.queue;
	if (job) {
		DL_DELETE(pool.queue, job);
		pool.queued--;
		pool.busy_count++;
	}
	pthread_mutex_unlock(&pool.mutex);
	return job;
}

/* Needs the mutex. */
static void pass_error_to_file(const struct job *job)
{
	if (job->over && job->disowned && !job->transfer.file->unheard.error)
		job->transfer.file->unheard = job->saved_error;
}

static void run_job(struct job *job)
{
	error_save(transfer_run(&job->transfer), &job->saved_error);
	transfer_fini(&job->transfer);

	pthread_mutex_lock(&pool.mutex);
	job->over = true;
	pass_error_to_file(job);
	job->transfer.file->job_count--;
	pool.busy_count--;
	if (job->notify)
		job->notify(job->context);
	pthread_cond_broadcast(&pool.work_done);
	pthread_mutex_unlock(&pool.mutex);
}

static void *work(void *unused)
{
	for (struct job *job; (job = take_job());)
		run_job(job);
	return unused;
}

/* The program's signals are for its own threads. */
static void add_thread(void)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&pool.threads[pool.thread_count], NULL, work, NULL) == 0)
		pool.thread_count++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool enqueue(struct job *job)
{
	while (pool.queued >= QUEUED_MAX)
		pthread_cond_wait(&pool.work_done, &pool.mutex);
	if (pool.queued + pool.busy_count >= pool.thread_count && pool.thread_count < THREADS_MAX)
		add_thread();
	if (pool.thread_count == 0)
		return false;
	DL_APPEND(pool.queue, job);
	pool.queued++;
	job->transfer.file->job_count++;
	pthread_cond_signal(&pool.work_queued);
	return true;
}

int background_start(struct transfer *transfer, void (*notify)(void *context), void *context,
		     struct job **job)
{
	struct job *made = malloc(sizeof(*made));

	if (made) {
		*made = (struct job){*transfer, notify, context};
		pthread_mutex_lock(&pool.mutex);
		bool queued = enqueue(made);
		if (queued)
			*job = made; /* before it can be over */
		pthread_mutex_unlock(&pool.mutex);
		if (queued)
			return MPI_SUCCESS;
	}
	free(made);
	transfer_fini(transfer);
	return error_set(MPI_ERR_NO_MEM, "out of memory or threads");
}

int background_keep(struct transfer *transfer, const struct saved_error *outcome, struct job **job)
{
	transfer_fini(transfer);
	*job = malloc(sizeof(**job));
	if (!*job)
		return error_no_memory();
	**job = (struct job){*transfer, .over = true, .saved_error = *outcome};
	return MPI_SUCCESS;
}

int background_await(struct job *job, uint64_t *bytes)
{
	pthread_mutex_lock(&pool.mutex);
	while (!job->over)
		pthread_cond_wait(&pool.work_done, &pool.mutex);
	pthread_mutex_unlock(&pool.mutex);

	*bytes = job->transfer.memory_bytes;
	return error_restore(&job->saved_error);
}

void background_free(struct job *job)
{
	free(job);
}

void background_disown(struct job *job)
{
	pthread_mutex_lock(&pool.mutex);
	job->disowned = true;
	pass_error_to_file(job);
	pthread_mutex_unlock(&pool.mutex);
}

int background_take_unheard(struct file *file)
{
	pthread_mutex_lock(&pool.mutex);
	int error = error_restore(&file->unheard);
	file->unheard.error = MPI_SUCCESS;
	pthread_mutex_unlock(&pool.mutex);
	return error;
}

void background_drain(struct file *file)
{
	pthread_mutex_lock(&pool.mutex);
	while (file->job_count > 0)
		pthread_cond_wait(&pool.work_done, &pool.mutex);
	pthread_mutex_unlock(&pool.mutex);
}

void background_stop(void)
{
	pthread_mutex_lock(&pool.mutex);
	pool.stopping = true;
	pthread_cond_broadcast(&pool.work_queued);
	pthread_mutex_unlock(&pool.mutex);

	while (pool.thread_count > 0)
		pthread_join(pool.threads[--pool.thread_count], NULL);
	pool.stopping = false;
}
