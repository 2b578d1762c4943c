/* A queue of transfers, and threads that are started as it needs them. */
#include "client_lib/files/requests.h"

#include "client_lib/files/file.h"
#include "client_lib/io/transfer.h"
#include "common/base/failure.h"
#include "common/process/process.h"
#include "layout/containers/list.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#define REQUESTS_MAX 65536 /* under way in one client */

/* It may outlive its file and its client. */
struct weft_request {
	struct weft_file *file; /* once it is done, NULL unless it is among the failed writes */
	uint64_t number;
	struct transfer transfer;
	int64_t result;
	char *explanation;
	sem_t done;
	struct weft_request *prev, *next;
};

/* The writes that have failed, until a wait, a sync or a close tells of them. They are not kept in
 * their client, which a wait may outlive. */
static pthread_mutex_t failed_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct weft_request *failed_writes;

void request_queue_init(struct request_queue *queue)
{
	*queue = (struct request_queue){0};
	pthread_mutex_init(&queue->mutex, NULL);
	pthread_cond_init(&queue->queued, NULL);
	pthread_cond_init(&queue->finished, NULL);
}

void request_queue_fini(struct request_queue *queue)
{
	pthread_mutex_lock(&queue->mutex);
	queue->stopping = true;
	pthread_cond_broadcast(&queue->queued);
	pthread_mutex_unlock(&queue->mutex);
	for (unsigned i = 0; i < queue->thread_count; i++)
		pthread_join(queue->threads[i], NULL);
	pthread_cond_destroy(&queue->finished);
	pthread_cond_destroy(&queue->queued);
	pthread_mutex_destroy(&queue->mutex);
}

static void run(struct weft_request *request)
{
	failure_clear();
	request->result = transfer_run(&request->transfer);
	if (request->result < 0)
		request->explanation = strdup(failure_text((int)request->result));
	transfer_fini(&request->transfer);
}

static void finish(struct request_queue *queue, struct weft_request *request)
{
	DL_DELETE(queue->unfinished, request);
	queue->unfinished_count--;
	request->file->request_count--;
	if (request->result < 0 && request->transfer.writing) {
		pthread_mutex_lock(&failed_mutex);
		DL_APPEND(failed_writes, request);
		pthread_mutex_unlock(&failed_mutex);
	} else {
		request->file = NULL;
	}
	pthread_cond_broadcast(&queue->finished);
	sem_post(&request->done);
}

static void *work(void *argument)
{
	struct request_queue *queue = argument;

	pthread_mutex_lock(&queue->mutex);
	while (!queue->stopping) {
		struct weft_request *request = queue->waiting;

		if (!request) {
			pthread_cond_wait(&queue->queued, &queue->mutex);
			continue;
		}
		queue->waiting = request->next;
		pthread_mutex_unlock(&queue->mutex);
		run(request);
		pthread_mutex_lock(&queue->mutex);
		finish(queue, request);
	}
	pthread_mutex_unlock(&queue->mutex);
	return NULL;
}

static int enqueue(struct request_queue *queue, struct weft_request *request)
{
	if (queue->unfinished_count >= REQUESTS_MAX)
		return failure(-EAGAIN, "%d transfers are under way; wait for some", REQUESTS_MAX);
	if (queue->thread_count < MIN(queue->unfinished_count + 1, REQUEST_THREADS_MAX)) {
		int error = thread_start(&queue->threads[queue->thread_count], work, queue);

		if (error && queue->thread_count == 0)
			return error;
		queue->thread_count += !error;
	}
	request->number = queue->started_count++;
	DL_APPEND(queue->unfinished, request);
	if (!queue->waiting)
		queue->waiting = request;
	queue->unfinished_count++;
	request->file->request_count++;
	pthread_cond_signal(&queue->queued);
	return 0;
}

int request_start(struct weft_file *file, struct transfer *transfer, struct weft_request **result)
{
	struct request_queue *queue = file->inode->client->requests;
	struct weft_request *request = malloc(sizeof(*request));

	if (!request)
		return -ENOMEM;
	*request = (struct weft_request){file, .transfer = *transfer};
	sem_init(&request->done, 0, 0);
	pthread_mutex_lock(&queue->mutex);

	int error = enqueue(queue, request);

	pthread_mutex_unlock(&queue->mutex);
	if (error) {
		free(request);
		return error;
	}
	*transfer = (struct transfer){0};
	*result = request;
	return 0;
}

void requests_await_file(struct weft_file *file)
{
	struct request_queue *queue = file->inode->client->requests;

	pthread_mutex_lock(&queue->mutex);

	/* Other threads may go on starting more. */
	uint64_t end = queue->started_count;

	while (file->request_count > 0 && queue->unfinished->number < end)
		pthread_cond_wait(&queue->finished, &queue->mutex);
	pthread_mutex_unlock(&queue->mutex);
}

/* Needs failed_mutex. */
static void forget_failure(struct weft_request *request)
{
	if (request->file)
		DL_DELETE(failed_writes, request);
	request->file = NULL;
}

int requests_take_failure(const struct weft_file *file)
{
	struct weft_request *request, *next;
	int error = 0;

	pthread_mutex_lock(&failed_mutex);
	DL_FOREACH_SAFE(failed_writes, request, next) {
		if (request->file != file)
			continue;
		if (!error)
			error = failure((int)request->result, "a nonblocking write failed: %s",
					request->explanation ? request->explanation
							     : strerror((int)-request->result));
		forget_failure(request);
	}
	pthread_mutex_unlock(&failed_mutex);
	return error;
}

int weft_test(struct weft_request *request)
{
	if (sem_trywait(&request->done) != 0)
		return 0;
	sem_post(&request->done);
	return 1;
}

int64_t weft_wait(struct weft_request *request)
{
	while (sem_wait(&request->done) != 0)
		assert(errno == EINTR);

	int64_t result = request->result;

	if (result < 0) {
		pthread_mutex_lock(&failed_mutex);
		forget_failure(request);
		pthread_mutex_unlock(&failed_mutex);
	}
	failure_clear();
	if (request->explanation)
		failure((int)result, "%s", request->explanation);
	sem_destroy(&request->done);
	free(request->explanation);
	free(request);
	return result;
}
