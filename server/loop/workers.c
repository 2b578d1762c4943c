/* A pool of threads that grows on demand. Finished jobs come back through an eventfd. */
#include "server/loop/workers.h"

#include "server/loop/fiber.h"
#include "server/loop/io.h"
#include "server/runtime/this_daemon.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#define WORKERS_MAX 16

struct job {
	int (*run)(void *argument);
	void *argument;
	int result;
	struct fiber *fiber;
	struct job *prev, *next;
};

/* Shared with the threads. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_queued = PTHREAD_COND_INITIALIZER;
static struct job *queued, *finished;
static int finished_fd;

/* The loop's own. */
static unsigned worker_count, jobs_under_way;

static void *work(void *unused)
{
	(void)unused;
	for (;;) {
		pthread_mutex_lock(&mutex);
		while (!queued)
			pthread_cond_wait(&job_queued, &mutex);

		struct job *job = queued;
		DL_DELETE(queued, job);
		pthread_mutex_unlock(&mutex);

		job->result = job->run(job->argument);

		pthread_mutex_lock(&mutex);
		DL_APPEND(finished, job);
		pthread_mutex_unlock(&mutex);
		eventfd_write(finished_fd, 1);
	}
	return NULL;
}

static void collect_finished(void *unused)
{
	(void)unused;
	for (;;) {
		struct job *job;

		io_poll(finished_fd, POLLIN);
		eventfd_read(finished_fd, &(eventfd_t){0});
		pthread_mutex_lock(&mutex);
		DL_FOREACH(finished, job)
			fiber_wake(job->fiber);
		finished = NULL;
		pthread_mutex_unlock(&mutex);
	}
}

static void add_worker(void)
{
	pthread_t thread;

	if (worker_count == 0) {
		finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (finished_fd < 0)
			die("cannot make an eventfd: %s", strerror(errno));
		fiber_spawn(collect_finished, NULL);
	}

	int error = pthread_create(&thread, NULL, work, NULL);
	if (error && worker_count == 0)
		die("cannot start a thread: %s", strerror(error));
	if (!error) {
		pthread_detach(thread);
		worker_count++;
	}
}

int worker_run(int (*run)(void *argument), void *argument)
{
	struct job job = {.run = run, .argument = argument, .fiber = fiber_current()};

	if (++jobs_under_way > worker_count && worker_count < WORKERS_MAX)
		add_worker();
	pthread_mutex_lock(&mutex);
	DL_APPEND(queued, &job);
	pthread_mutex_unlock(&mutex);
	pthread_cond_signal(&job_queued);
	fiber_suspend();
	jobs_under_way--;
	return job.result;
}
