/* The table of requests. Its mutex is never held over a call of MPI, whose callbacks take it. */
#include "front/requests.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct request {
	MPI_Request handle;
	MPI_File file; /* under the mutex */
	struct job *job;
	atomic_uint users; /* the program, and the job until it is over */
	bool completed;
	int code;
	MPI_Status status;
	struct hash_link hashed;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct hash requests;

static void let_go(void *context)
{
	struct request *request = context;

	if (--request->users > 0)
		return;
	engine_free_job(request->job);
	free(request);
}

static int give_status(void *context, MPI_Status *status)
{
	const struct request *request = context;

	*status = request->status;
	return MPI_SUCCESS;
}

/* Before MPI can give its handle to another request. */
static int unlist(void *context)
{
	struct request *request = context;

	pthread_mutex_lock(&mutex);
	if (request->hashed.item)
		hash_remove(&requests, &request->hashed);
	weft_preload_request_count = requests.count;
	pthread_mutex_unlock(&mutex);
	return MPI_SUCCESS;
}

/* MPI lets a cancellation come too late, and here it always does. */
static int cancel(void *context, int is_complete)
{
	(void)context, (void)is_complete;
	return MPI_SUCCESS;
}

static void list(struct request *request)
{
	pthread_mutex_lock(&mutex);
	HASH_ADD(&requests, request, handle);
	weft_preload_request_count = requests.count;
	pthread_mutex_unlock(&mutex);
}

static int complete_and_free(struct request *request, MPI_Request *handle)
{
	if (!request->completed)
		PMPI_Grequest_complete(*handle);
	return REAL(Request_free)(handle);
}

int request_start(MPI_File file, const struct access *access, MPI_Request *handle)
{
	struct request *request = calloc(1, sizeof(*request));

	*handle = MPI_REQUEST_NULL;
	if (!request || PMPI_Grequest_start(give_status, unlist, cancel, request, handle)) {
		free(request);
		return MPI_ERR_NO_MEM;
	}
	*request =
		(struct request){*handle, file, .users = 2,
				 .status = {.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG}};
	list(request);

	int code = engine_start(handles_find(file)->file, access, let_go, request, &request->job);

	if (code) {
		complete_and_free(request, handle);
		free(request);
	}
	return code;
}

struct request *request_find(MPI_Request handle)
{
	struct request *request;

	pthread_mutex_lock(&mutex);
	request = hash_find(&requests, &handle, sizeof(MPI_Request));
	pthread_mutex_unlock(&mutex);
	return request;
}

void request_advance(struct request *request, bool wait)
{
	if (request->completed || (!wait && request->users > 1))
		return;
	request->code = engine_finish(request->job, &request->status);
	request->completed = true;
	PMPI_Grequest_complete(request->handle);
}

int request_end(struct request *request, bool raises)
{
	MPI_File file = request->file;
	int code = request->code;

	let_go(request);
	return raises ? handle_raise(file, code) : code;
}

int request_free(struct request *request, MPI_Request *handle)
{
	pthread_mutex_lock(&mutex);
	if (request->file != MPI_FILE_NULL)
		engine_disown(request->job);
	pthread_mutex_unlock(&mutex);

	int code = complete_and_free(request, handle);

	let_go(request);
	return code;
}

void requests_forget_file(MPI_File file)
{
	struct request *request;

	pthread_mutex_lock(&mutex);
	HASH_FOREACH(&requests, request)
		if (request->file == file)
			request->file = MPI_FILE_NULL;
	pthread_mutex_unlock(&mutex);
}
