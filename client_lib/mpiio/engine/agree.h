/* The one way in which the ranks of a file wait for each other and share their errors. */
#pragma once

#include "engine/file.h"

enum step {
	STEP_OPEN,
	STEP_SET_SIZE,
	STEP_PREALLOCATE,
	STEP_SYNC,
	STEP_SET_ATOMICITY,
	STEP_SET_VIEW,
	STEP_SEEK_SHARED,
	STEP_ACCESS,
	STEP_VOTE,
	STEP_CLOSE,
};

/* Returns when every rank has called it: this rank's error, or else the lowest failed rank's, or
 * MPI_ERR_NOT_SAME if they differ in step or value. So it fails on all ranks or on none. */
int agree(struct file *file, enum step step, int error, int64_t value);

/* Likewise, and replaces each figure with the greatest that a rank gave. Every agreement has room
 * for them, so that ranks which are in different calls still find that out. */
#define AGREE_FIGURES 10
int agree_with_figures(struct file *file, enum step step, int error, int64_t value,
		       int64_t figures[AGREE_FIGURES]);

/* MPI spins while it waits, and the ranks and daemons that are waited for may need the processor.
 * These give it up. agree_wait() takes what the call that began the request returned, and returns
 * the outcome of both. */
int agree_wait(int error, MPI_Request *request);
void agree_broadcast(void *value, int bytes, int root, MPI_Comm comm);
void agree_on_most(const int64_t *own, int64_t *all, int count, MPI_Comm comm);
