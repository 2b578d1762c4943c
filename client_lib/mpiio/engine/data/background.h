/* The threads on which nonblocking and split transfers run while the program goes on. */
#pragma once

#include "engine/data/transfer.h"

/* Takes over the transfer, even if it fails. Waits while the queue is full. notify may be NULL. */
int background_start(struct transfer *transfer, void (*notify)(void *context), void *context,
		     struct job **job);

/* Likewise, for a transfer that is over already: the job only holds its outcome. */
int background_keep(struct transfer *transfer, const struct saved_error *outcome, struct job **job);

/* Waits for the job, and returns its error and how many bytes of memory it moved. */
int background_await(struct job *job, uint64_t *bytes);

/* The job must be over, or NULL. */
void background_free(struct job *job);

/* Says that nobody will hear the job's error, which then goes to its file. That must be open. */
void background_disown(struct job *job);

/* Returns the first such error since the last call. */
int background_take_unheard(struct file *file);

/* Waits until none of the file's jobs is queued or running. */
void background_drain(struct file *file);

/* Lets the queue run dry and ends the threads. A later job starts them again. */
void background_stop(void);
