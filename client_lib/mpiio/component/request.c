/* MPI requests for the engine's jobs. They are of Open MPI's own kind for I/O, because the error of
 * a generalized request goes to MPI_COMM_WORLD's handler and not to the file's. */
#include "component/component.h"
#include "layout/containers/list.h"

#include "ompi/request/request.h"
#include "opal/runtime/opal_progress.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

struct request {
	ompi_request_t base;
	struct job *job;
	bool completed;
	bool freed; /* by the program, which may come first */
	struct request *prev, *next;
	struct request *next_over;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct request *requests;
static bool progress_registered;

/* A stack from the engine's threads to whichever thread drives MPI's progress. */
static _Atomic(struct request *) over;

static void note_over(void *context)
{
	struct request *request = context;

	request->next_over = atomic_load(&over);
	while (!atomic_compare_exchange_weak(&over, &request->next_over, request))
		continue;
}

/* Needs the mutex. */
static void destroy_if_unused(struct request *request)
{
	if (!request->completed || !request->freed)
		return;
	DL_DELETE(requests, request);
	engine_free_job(request->job);
	OBJ_DESTRUCT(&request->base);
	free(request);
}

static int progress(void)
{
	int count = 0;

	if (!atomic_load_explicit(&over, memory_order_relaxed))
		return 0;
	for (struct request *request = atomic_exchange(&over, NULL), *next; request;
	     request = next) {
		ompi_status_public_t *status = &request->base.req_status;

		next = request->next_over;
		status->MPI_ERROR = engine_finish(request->job, status);
		pthread_mutex_lock(&mutex);
		request->completed = true;
		ompi_request_complete(&request->base, true);
		destroy_if_unused(request);
		pthread_mutex_unlock(&mutex);
		count++;
	}
	return count;
}

/* Open MPI frees a failed request in the same way whether a wait or a test is about to report it or
 * MPI_Request_free drops it. Only the caller tells them apart. */
static bool is_unheard(const struct request *request, const void *caller)
{
	Dl_info function;

	if (!request->completed)
		return true;
	return request->base.req_status.MPI_ERROR && dladdr(caller, &function) &&
	       function.dli_saddr == (void *)PMPI_Request_free;
}

static int free_request(ompi_request_t **base)
{
	struct request *request = (struct request *)*base;

	pthread_mutex_lock(&mutex);
	if (request->base.req_mpi_object.file != MPI_FILE_NULL &&
	    is_unheard(request, __builtin_return_address(0)))
		engine_disown(request->job);
	OMPI_REQUEST_FINI(&request->base);
	request->freed = true;
	destroy_if_unused(request);
	pthread_mutex_unlock(&mutex);
	*base = MPI_REQUEST_NULL;
	return OMPI_SUCCESS;
}

/* MPI lets a cancellation come too late, and here it always does. */
static int cancel_request(ompi_request_t *base, int complete)
{
	(void)base, (void)complete;
	return OMPI_SUCCESS;
}

static void request_init(struct request *request, ompi_file_t *handle)
{
	ompi_request_t *base = &request->base;

	OBJ_CONSTRUCT(base, ompi_request_t);
	OMPI_REQUEST_INIT(base, false);
	base->req_type = OMPI_REQUEST_IO;
	base->req_state = OMPI_REQUEST_ACTIVE;
	base->req_status = ompi_status_empty;
	base->req_mpi_object.file = handle;
	base->req_free = free_request;
	base->req_cancel = cancel_request;

	pthread_mutex_lock(&mutex);
	if (!progress_registered)
		opal_progress_register(progress);
	progress_registered = true;
	DL_APPEND(requests, request);
	pthread_mutex_unlock(&mutex);
}

int request_start(ompi_file_t *handle, const struct access *access, ompi_request_t **base)
{
	struct request *request = calloc(1, sizeof(*request));

	*base = MPI_REQUEST_NULL;
	if (!request)
		return MPI_ERR_NO_MEM;
	request_init(request, handle);
	*base = &request->base;

	int error = engine_start(front_enter(handle), access, note_over, request, &request->job);
	if (error) {
		request->completed = true;
		free_request(base);
	}
	return error;
}

/* The error of a request that outlives its file goes to the default handler for files. */
void request_forget_file(ompi_file_t *handle)
{
	struct request *request;

	pthread_mutex_lock(&mutex);
	DL_FOREACH(requests, request) {
		if (request->base.req_mpi_object.file == handle)
			request->base.req_mpi_object.file = MPI_FILE_NULL;
	}
	pthread_mutex_unlock(&mutex);
}

void request_stop(void)
{
	if (progress_registered)
		opal_progress_unregister(progress);
	progress_registered = false;
}
