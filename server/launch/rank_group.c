/* The ranks of one start. */
#include "server/launch/rank_group.h"

#include "common/base/clock.h"
#include "common/base/failure.h"

#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define MEETING_SECONDS 60
#define PAUSE_MS_MAX 20
#define TESTS_BETWEEN_PAUSES 16 /* each one advances a collective by only a step */

static void give_up(int signal_number)
{
	static const char message[] = "weftd: the ranks did not meet within 60 s; one has died, or "
				      "MPI cannot connect the hosts (try --interface)\n";

	(void)signal_number;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_FAILURE);
}

void rank_group_join(struct rank_group *rank_group)
{
	signal(SIGALRM, give_up);
	alarm(MEETING_SECONDS);
	MPI_Init(NULL, NULL);
	alarm(0);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank_group->rank);
	MPI_Comm_size(MPI_COMM_WORLD, &rank_group->size);
}

static int await(struct rank_group *rank_group, MPI_Request *request, uint32_t timeout_seconds)
{
	uint64_t began_ms = clock_ms();
	int done = 0, error = 0;

	while (!error) {
		for (int i = 0; i < TESTS_BETWEEN_PAUSES && !done; i++)
			MPI_Test(request, &done, MPI_STATUS_IGNORE);
		if (done)
			return 0;
		uint64_t waited_ms = clock_ms() - began_ms;
		if (waited_ms > timeout_seconds * 1000ULL)
			error = failure(
				-ETIMEDOUT,
				"another rank has not answered for %u s; it has died, or MPI "
				"cannot connect the hosts (try --interface)",
				timeout_seconds);
		else
			error = rank_group->pause(rank_group->context,
						  MIN(1 + waited_ms / 16, PAUSE_MS_MAX));
	}
	rank_group->is_broken = rank_group->speaks = true;
	return error;
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Test()
int rank_group_share(struct rank_group *rank_group, const void *own, void *all, size_t item_bytes)
{
	MPI_Request request;

	MPI_Iallgather(own, (int)item_bytes, MPI_BYTE, all, (int)item_bytes, MPI_BYTE,
		       MPI_COMM_WORLD, &request);
	return await(rank_group, &request, MEETING_SECONDS);
}

int rank_group_agree(struct rank_group *rank_group, int error, uint32_t timeout_seconds)
{
	/* MPI may still hold these after a wait is given up. */
	static int own, least;
	/* A rank that has failed gives its number, which is less than either of these. */
	const int busy = rank_group->size, done = rank_group->size + 1;
	MPI_Request request;

	if (rank_group->is_broken)
		return error;
	if (error == -EINPROGRESS)
		own = busy;
	else
		own = error ? rank_group->rank : done;
	MPI_Iallreduce(&own, &least, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
	int wait_error = await(rank_group, &request, timeout_seconds);
	if (wait_error || least == done)
		return wait_error;
	if (least == busy)
		return -EINPROGRESS;
	rank_group->speaks = least == rank_group->rank;
	return own < busy ? error : -ECANCELED;
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

void rank_group_leave(struct rank_group *rank_group)
{
	if (rank_group->is_broken)
		return;
	alarm(MEETING_SECONDS);
	MPI_Finalize();
	alarm(0);
}
