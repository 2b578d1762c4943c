/* Read-ahead, for the mount: while a handle reads in order, the next pieces are asked for. */
#pragma once

#include "client_lib/net/flow.h"

#include <pthread.h>

struct weft_file;

struct read_ahead {
	pthread_mutex_t mutex;
	struct piece *queue;   /* consecutive */
	uint64_t data_version; /* of the file, when they were asked for */
	uint64_t next_offset;  /* of a read that would be in order */
	struct span early;     /* what has been read from the queue before its turn */
	uint64_t streak_bytes; /* read in order so far */
};

void read_ahead_init(struct read_ahead *ahead);
void read_ahead_fini(struct weft_file *file);
