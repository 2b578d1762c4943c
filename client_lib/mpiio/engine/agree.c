/* Agreement by one reduction, and a broadcast if something failed. */
#include "engine/agree.h"

#include "engine/error.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#define SPIN_US 200
#define NAP_US_MAX 400

/* Reduced by maximum. A number's complement gives its minimum. */
enum field {
	STEP,
	STEP_COMPLEMENT,
	VALUE,
	VALUE_COMPLEMENT,
	FAILED_RANK_FROM_END,
	SHARED_USED,
	FIGURES,
	FIELD_COUNT = FIGURES + AGREE_FIGURES,
};

int agree_wait(int error, MPI_Request *request)
{
	double started_seconds = PMPI_Wtime();

	for (int done = false; !error;) {
		error = PMPI_Test(request, &done, MPI_STATUS_IGNORE);
		if (done)
			break;

		double waited_us = (PMPI_Wtime() - started_seconds) * 1e6;

		if (waited_us > SPIN_US)
			usleep((useconds_t)MIN(waited_us / 32, NAP_US_MAX));
		else
			sched_yield();
	}
	return error;
}

void agree_broadcast(void *value, int bytes, int root, MPI_Comm comm)
{
	MPI_Request request;

	agree_wait(PMPI_Ibcast(value, bytes, MPI_BYTE, root, comm, &request), &request);
}

void agree_on_most(const int64_t *own, int64_t *all, int count, MPI_Comm comm)
{
	MPI_Request request;

	agree_wait(PMPI_Iallreduce(own, all, count, MPI_INT64_T, MPI_MAX, comm, &request),
		   &request);
}

static int share_error(struct file *file, int error, int failed_rank)
{
	struct saved_error saved_error = {0};

	error_save(error, &saved_error);
	agree_broadcast(&saved_error, sizeof(saved_error), failed_rank, file->comm);
	return error ? error
		     : error_set(saved_error.error, "on rank %d: %s", failed_rank,
				 saved_error.text);
}

int agree_with_figures(struct file *file, enum step step, int error, int64_t value,
		       int64_t figures[AGREE_FIGURES])
{
	int64_t own[FIELD_COUNT] = {step, ~(int64_t)step, value, ~value};
	int64_t all[FIELD_COUNT];

	memcpy(own + FIGURES, figures, AGREE_FIGURES * sizeof(*figures));
	own[FAILED_RANK_FROM_END] = error ? file->ranks - file->rank : 0;
	pthread_mutex_lock(&file->mutex);
	own[SHARED_USED] = file->shared_used;
	pthread_mutex_unlock(&file->mutex);

	/* Steps differ when MPI refused one rank's arguments before the driver saw them. The calls
	 * that it missed fail, and a rank that is closing stays until the others close too. */
	do
		agree_on_most(own, all, FIELD_COUNT, file->comm);
	while (step == STEP_CLOSE && all[STEP] != ~all[STEP_COMPLEMENT]);

	pthread_mutex_lock(&file->mutex);
	file->shared_used |= all[SHARED_USED] != 0;
	pthread_mutex_unlock(&file->mutex);
	file->accessed_together[READ] = file->accessed_together[WRITE] = false;
	memcpy(figures, all + FIGURES, AGREE_FIGURES * sizeof(*figures));

	if (all[STEP] != ~all[STEP_COMPLEMENT])
		return error_set(MPI_ERR_NOT_SAME, "the ranks are in different collective calls");
	if (all[FAILED_RANK_FROM_END])
		return share_error(file, error, file->ranks - (int)all[FAILED_RANK_FROM_END]);
	if (all[VALUE] != ~all[VALUE_COMPLEMENT])
		return error_set(MPI_ERR_NOT_SAME, "the ranks gave different arguments");
	return MPI_SUCCESS;
}

int agree(struct file *file, enum step step, int error, int64_t value)
{
	return agree_with_figures(file, step, error, value, (int64_t[AGREE_FIGURES]){0});
}
