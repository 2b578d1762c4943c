/* Nonblocking transfers, which the client's threads run. */
#pragma once

#include "layout/base.h"

#include <pthread.h>

#define REQUEST_THREADS_MAX 8

struct transfer;
struct weft_file;
struct weft_request;

struct request_queue {
	pthread_mutex_t mutex;
	pthread_cond_t queued, finished;
	struct weft_request *waiting;
	unsigned unfinished_count;
	unsigned thread_count;
	pthread_t threads[REQUEST_THREADS_MAX];
	bool stopping;
};

void request_queue_init(struct request_queue *queue);
void request_queue_fini(struct request_queue *queue);

/* Takes over the transfer's patterns, unless it fails. */
MUST_CHECK int request_start(struct weft_file *file, struct transfer *transfer,
			     struct weft_request **result);

/* Waits until none of a file's requests is under way. */
void requests_await_file(struct weft_file *file);
