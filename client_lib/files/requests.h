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
	struct weft_request *unfinished; /* oldest first */
	struct weft_request *waiting;    /* the first of those that no thread has taken */
	uint64_t started_count;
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

/* Waits for the requests that have been started on a file so far. */
void requests_await_file(struct weft_file *file);

/* The failure() of a write on this file that nobody has waited for, or 0. Gives each only once. */
MUST_CHECK int requests_take_failure(const struct weft_file *file);
