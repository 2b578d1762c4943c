/* The program's waits and tests, while some request is a job's. Each lets MPI's own do the work,
 * with those requests completed before it and their errors added after it. */
#include "front/requests.h"

#include <stdlib.h>
#include <unistd.h>

#define NAP_US 50 /* between tests, so that the job's thread and the daemons get the processor */

EXPORTED typeof(PMPI_Wait) front_Wait;
EXPORTED typeof(PMPI_Waitall) front_Waitall;
EXPORTED typeof(PMPI_Waitany) front_Waitany;
EXPORTED typeof(PMPI_Waitsome) front_Waitsome;
EXPORTED typeof(PMPI_Test) front_Test;
EXPORTED typeof(PMPI_Testall) front_Testall;
EXPORTED typeof(PMPI_Testany) front_Testany;
EXPORTED typeof(PMPI_Testsome) front_Testsome;
EXPORTED typeof(PMPI_Request_get_status) front_Request_get_status;
EXPORTED typeof(PMPI_Request_free) front_Request_free;

/* The requests of one call. */
struct batch {
	int count;
	const MPI_Request *handles;
	struct request **requests; /* NULL for those that are not jobs'; NULL itself if none is */
};

/* Returns false if there is no memory. */
static bool batch_begin(struct batch *batch, int count, const MPI_Request *handles, bool wait)
{
	*batch = (struct batch){count, handles};
	for (int i = 0; handles && i < count; i++) {
		struct request *request = request_find(handles[i]);

		if (!request)
			continue;
		if (!batch->requests &&
		    !(batch->requests = calloc(count, sizeof(struct request *))))
			return false;
		batch->requests[i] = request;
		request_advance(request, wait);
	}
	return true;
}

/* Returns the code of the job whose request MPI has freed at this index, if it has. */
static int batch_take(const struct batch *batch, int index, bool raises)
{
	bool has_ended = batch->requests[index] && batch->handles[index] == MPI_REQUEST_NULL;

	return has_ended ? request_end(batch->requests[index], raises) : MPI_SUCCESS;
}

/* For a call that reports one request at most, and has returned code. */
static int batch_end_one(struct batch *batch, int code)
{
	for (int i = 0; batch->requests && i < batch->count; i++) {
		int own = batch_take(batch, i, true);

		code = code ? code : own;
	}
	free(batch->requests);
	return code;
}

/* Likewise for one that has a status for each of count requests: those at indices, or the first. */
static int batch_end_many(struct batch *batch, int code, int count, const int *indices,
			  MPI_Status *statuses)
{
	bool has_statuses = statuses != MPI_STATUSES_IGNORE, has_raised = false;

	for (int i = 0; batch->requests && i < count; i++) {
		int own = batch_take(batch, indices ? indices[i] : i, !has_raised);

		for (int other = 0; own && !code && has_statuses && other < count; other++)
			statuses[other].MPI_ERROR = MPI_SUCCESS;
		if (own && has_statuses)
			statuses[i].MPI_ERROR = own;
		if (own && !code)
			code = MPI_ERR_IN_STATUS;
		has_raised |= own != MPI_SUCCESS;
	}
	free(batch->requests);
	return code;
}

int front_Wait(MPI_Request *request, MPI_Status *status)
{
	struct batch batch;

	if (!batch_begin(&batch, 1, request, true))
		return MPI_ERR_NO_MEM;
	return batch_end_one(&batch, REAL(Wait)(request, status));
}

int front_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
	struct batch batch;

	if (!batch_begin(&batch, 1, request, false))
		return MPI_ERR_NO_MEM;
	return batch_end_one(&batch, REAL(Test)(request, flag, status));
}

int front_Waitall(int count, MPI_Request requests[], MPI_Status statuses[])
{
	struct batch batch;

	if (!batch_begin(&batch, count, requests, true))
		return MPI_ERR_NO_MEM;
	return batch_end_many(&batch, REAL(Waitall)(count, requests, statuses), count, NULL,
			      statuses);
}

int front_Testall(int count, MPI_Request requests[], int *flag, MPI_Status statuses[])
{
	struct batch batch;

	if (!batch_begin(&batch, count, requests, false))
		return MPI_ERR_NO_MEM;
	return batch_end_many(&batch, REAL(Testall)(count, requests, flag, statuses), count, NULL,
			      statuses);
}

int front_Testany(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
	struct batch batch;

	if (!batch_begin(&batch, count, requests, false))
		return MPI_ERR_NO_MEM;
	return batch_end_one(&batch, REAL(Testany)(count, requests, index, flag, status));
}

int front_Testsome(int count, MPI_Request requests[], int *done_count, int indices[],
		   MPI_Status statuses[])
{
	struct batch batch;

	if (!batch_begin(&batch, count, requests, false))
		return MPI_ERR_NO_MEM;

	int code = REAL(Testsome)(count, requests, done_count, indices, statuses);

	return batch_end_many(&batch, code, code && code != MPI_ERR_IN_STATUS ? 0 : *done_count,
			      indices, statuses);
}

static bool includes_a_job(int count, const MPI_Request *requests)
{
	for (int i = 0; requests && i < count; i++)
		if (request_find(requests[i]))
			return true;
	return false;
}

int front_Waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
	int code, done = false;

	if (!includes_a_job(count, requests))
		return REAL(Waitany)(count, requests, index, status);
	while (!(code = front_Testany(count, requests, index, &done, status)) && !done)
		usleep(NAP_US);
	return code;
}

int front_Waitsome(int count, MPI_Request requests[], int *done_count, int indices[],
		   MPI_Status statuses[])
{
	int code;

	if (!includes_a_job(count, requests))
		return REAL(Waitsome)(count, requests, done_count, indices, statuses);
	while (!(code = front_Testsome(count, requests, done_count, indices, statuses)) &&
	       *done_count == 0)
		usleep(NAP_US);
	return code;
}

int front_Request_free(MPI_Request *handle)
{
	struct request *request = handle ? request_find(*handle) : NULL;

	return request ? request_free(request, handle) : REAL(Request_free)(handle);
}

static void advance_all(int count, const MPI_Request *handles)
{
	for (int i = 0; handles && i < count; i++) {
		struct request *request = request_find(handles[i]);

		if (request)
			request_advance(request, false);
	}
}

int front_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
	advance_all(1, &request);
	return REAL(Request_get_status)(request, flag, status);
}

/* MPI 4.1's, which the header may not have. Up to three pointers follow the requests. */
typedef int status_query(int count, const MPI_Request *requests, void *, void *, void *);

#define STATUS_QUERY(name)                                                                  \
	EXPORTED status_query front_##name;                                                 \
	int front_##name(int count, const MPI_Request *requests, void *a, void *b, void *c) \
	{                                                                                   \
		status_query *real = weft_preload_find("PMPI_" #name);                      \
                                                                                            \
		advance_all(count, requests);                                               \
		return real ? real(count, requests, a, b, c) : MPI_ERR_OTHER;               \
	}

STATUS_QUERY(Request_get_status_all)
STATUS_QUERY(Request_get_status_any)
STATUS_QUERY(Request_get_status_some)
