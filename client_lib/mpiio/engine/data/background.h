/* The threads on which nonblocking and split transfers run while the program goes on. */
#pragma once

#include "engine/data/transfer.h"

/* Takes over the transfer, even if it fails. Waits while the queue is full. notify may be NULL. */
int background_start(struct transfer *transfer, void (*notify)(void *context), void *context,
		     struct job **job);

/* Waits for the job, frees it, and returns its error and how many bytes of memory it moved. */
int background_collect(struct job *job, uint64_t *bytes);

/* Waits until none of the file's jobs is queued or running. */
void background_drain(struct file *file);

/* Lets the queue run dry and ends the threads. A later job starts them again. */
void background_stop(void);
