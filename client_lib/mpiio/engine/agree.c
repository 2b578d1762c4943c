/* Agreement by one reduction, and a broadcast if something failed. */
#include "engine/agree.h"

#include "engine/error.h"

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
	FIELD_COUNT,
};

static int share_error(struct file *file, int error, int failed_rank)
{
	struct saved_error saved_error = {0};

	error_save(error, &saved_error);
	PMPI_Bcast(&saved_error, sizeof(saved_error), MPI_BYTE, failed_rank, file->comm);
	return error ? error
		     : error_set(saved_error.error, "on rank %d: %s", failed_rank,
				 saved_error.text);
}

/* MPI spins while it waits. A rank that waits long is waiting for the others' transfers, and the
 * daemons that serve those may need its processor. */
static void reduce(const struct file *file, const int64_t *own, int64_t *all)
{
	double started_seconds = PMPI_Wtime();
	MPI_Request request;
	int done = false;

	PMPI_Iallreduce(own, all, FIELD_COUNT, MPI_INT64_T, MPI_MAX, file->comm, &request);
	while (!done) {
		double waited_us = (PMPI_Wtime() - started_seconds) * 1e6;

		if (waited_us > SPIN_US)
			usleep((useconds_t)MIN(waited_us / 32, NAP_US_MAX));
		PMPI_Test(&request, &done, MPI_STATUS_IGNORE);
	}
}

int agree(struct file *file, enum step step, int error, int64_t value)
{
	int64_t own[FIELD_COUNT] = {step, ~(int64_t)step, value, ~value};
	int64_t all[FIELD_COUNT];

	own[FAILED_RANK_FROM_END] = error ? file->ranks - file->rank : 0;
	pthread_mutex_lock(&file->mutex);
	own[SHARED_USED] = file->shared_used;
	pthread_mutex_unlock(&file->mutex);

	/* Steps differ when MPI refused one rank's arguments before the driver saw them. The calls
	 * that it missed fail, and a rank that is closing stays until the others close too. */
	do
		reduce(file, own, all);
	while (step == STEP_CLOSE && all[STEP] != ~all[STEP_COMPLEMENT]);

	pthread_mutex_lock(&file->mutex);
	file->shared_used |= all[SHARED_USED] != 0;
	pthread_mutex_unlock(&file->mutex);
	file->accessed_together[READ] = file->accessed_together[WRITE] = false;

	if (all[STEP] != ~all[STEP_COMPLEMENT])
		return error_set(MPI_ERR_NOT_SAME, "the ranks are in different collective calls");
	if (all[FAILED_RANK_FROM_END])
		return share_error(file, error, file->ranks - (int)all[FAILED_RANK_FROM_END]);
	if (all[VALUE] != ~all[VALUE_COMPLEMENT])
		return error_set(MPI_ERR_NOT_SAME, "the ranks gave different arguments");
	return MPI_SUCCESS;
}
