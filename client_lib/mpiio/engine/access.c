/* Every read and write call: checks it, finds its place in the view, and runs it now or later. */
#include "engine/agree.h"
#include "engine/combining/combine.h"
#include "engine/combining/vote.h"
#include "engine/data/background.h"
#include "engine/error.h"
#include "engine/pointer.h"
#include "engine/types/contents.h"
#include "engine/view.h"

enum manner {
	BLOCKING,
	NONBLOCKING,
	SPLIT,
};

static int check_access(const struct file *file, const struct access *access, enum manner manner)
{
	if (manner == SPLIT && file->split)
		return error_set(MPI_ERR_REQUEST, "a split collective is under way");
	if (access->count < 0)
		return error_set(MPI_ERR_COUNT, "the count is negative");
	if (access->datatype == MPI_DATATYPE_NULL)
		return error_set(MPI_ERR_TYPE, "the datatype is MPI_DATATYPE_NULL");

	int error = file_check_direction(file, access->direction);
	if (!error && access->positioning != AT_SHARED_POINTER)
		error = file_check_not_sequential(file);
	return error;
}

/* Copies what the transfer needs of the file's state, which another thread may change. */
static int take_settings(struct transfer *transfer, const struct access *access)
{
	struct file *file = transfer->file;
	int error = MPI_SUCCESS;

	pthread_mutex_lock(&file->mutex);
	transfer->filetype = datatype_retain(file->view.filetype);
	transfer->view = view_for_weft(&file->view);
	transfer->representation = file->view.representation;
	transfer->path = hints_path(&file->hints, access->direction);
	transfer->sieve_bytes = hints_sieve_bytes(&file->hints, access->direction);
	transfer->atomic = file->atomic;
	if (access->positioning == AT_OFFSET)
		error = view_step(&file->view, 0, access->offset, &transfer->span.stream_offset);
	pthread_mutex_unlock(&file->mutex);
	return error;
}

/* Leaves no memory type if the data is one run of bytes, as it is in most calls. */
static int take_memory(struct transfer *transfer, const struct access *access, MPI_Count size)
{
	struct span *span = &transfer->span;
	MPI_Count lower_bound, extent;

	span->buffer = (char *)access->buffer;
	PMPI_Type_get_extent_x(access->datatype, &lower_bound, &extent);
	if (size == extent && contents_is_predefined(access->datatype))
		return span->buffer ? MPI_SUCCESS : error_set(MPI_ERR_BUFFER, "the buffer is NULL");

	int error = datatype_get(access->datatype, NATIVE, &transfer->memory_type);
	if (error)
		return error;

	const struct weft_type_info *info = &transfer->memory_type->info;

	if (datatype_is_dense(transfer->memory_type) ||
	    (access->count == 1 && (info->flags & WEFT_TYPE_CONTIGUOUS))) {
		span->buffer += info->true_lower_bound;
	} else {
		span->memory_type = transfer->memory_type->type;
		span->count = access->count;
	}
	return MPI_SUCCESS;
}

static int take_data(struct transfer *transfer, const struct access *access)
{
	MPI_Count size;
	int64_t bytes;

	PMPI_Type_size_x(access->datatype, &size);
	if (size < 0 || __builtin_mul_overflow(size, access->count, &bytes))
		return error_set(MPI_ERR_COUNT, "the data is larger than 2^63 bytes");
	if (bytes == 0 || transfer->filetype->info.size == 0)
		return MPI_SUCCESS;

	transfer->data_bytes = bytes;

	int error = take_memory(transfer, access, size);
	if (!error && transfer->representation == EXTERNAL32) {
		error = signature_init(&transfer->signature, access->datatype, access->count);
		bytes = (int64_t)(transfer->signature.repeats * transfer->signature.external_bytes);
	}
	if (!error)
		transfer->span.bytes = bytes;
	return error;
}

/* A collective transfer that goes straight to the daemons need not wait for another rank. But
 * programs count on a collective read seeing the collective write before it, and the reverse, as
 * they do under two-phase I/O. So the ranks meet whenever the direction turns, if no vote will
 * bring them together anyway. */
static int join_others(struct file *file, const struct access *access, bool votes)
{
	if (access->positioning == AT_SHARED_POINTER ||
	    (!votes && file->accessed_together[!access->direction]))
		return agree(file, STEP_ACCESS, MPI_SUCCESS, 0);
	return MPI_SUCCESS;
}

/* A rank that has failed still takes its turn in an ordered call, with no data. */
static int take_ordered_place(struct transfer *transfer, int error)
{
	struct span *span = &transfer->span;
	struct saved_error own;

	error_save(error, &own);
	error = pointer_take_ordered(transfer->file, span->bytes, &span->stream_offset);
	return own.error ? error_restore(&own) : error;
}

static int prepare(struct transfer *transfer, const struct access *access, enum manner manner)
{
	struct file *file = transfer->file;
	struct span *span = &transfer->span;
	int error = check_access(file, access, manner);

	if (!error)
		error = take_settings(transfer, access);
	if (!error)
		error = take_data(transfer, access);
	if (access->positioning == AT_SHARED_POINTER && access->collective)
		return take_ordered_place(transfer, error);
	if (error || access->positioning == AT_OFFSET || span->bytes == 0)
		return error;
	if (access->positioning == AT_OWN_POINTER)
		return pointer_take_own(file, span->bytes, &span->stream_offset);
	return pointer_take_shared(file, span->bytes, &span->stream_offset);
}

static int prepare_together(struct transfer *transfer, const struct access *access,
			    enum manner manner, struct saved_error *outcome)
{
	struct file *file = transfer->file;
	const struct span *span = &transfer->span;
	bool votes = vote_is_due(file, access->direction);
	int error = join_others(file, access, votes);

	if (error)
		return error;

	int own_error = prepare(transfer, access, manner);

	error = votes ? combine_try(transfer, own_error, outcome) : own_error;
	if (error && !own_error && access->positioning == AT_OWN_POINTER && span->bytes > 0)
		pointer_return_own(file, span->stream_offset, span->bytes, 0);
	return error;
}

/* A transfer that this leaves with PATH_COMBINED is over, and *outcome is how it went. */
static int transfer_init(struct transfer *transfer, struct file *file, const struct access *access,
			 enum manner manner, struct saved_error *outcome)
{
	*transfer = (struct transfer){
		.file = file,
		.call = access->call,
		.direction = access->direction,
	};

	int error = access->collective && manner != NONBLOCKING
			    ? prepare_together(transfer, access, manner, outcome)
			    : prepare(transfer, access, manner);

	if (access->collective)
		file->accessed_together[access->direction] = true;
	if (error)
		transfer_fini(transfer);
	return error;
}

static void set_status(MPI_Status *status, uint64_t bytes)
{
	if (status == MPI_STATUS_IGNORE)
		return;
	PMPI_Status_set_elements_x(status, MPI_BYTE, (MPI_Count)bytes);
	PMPI_Status_set_cancelled(status, false);
}

int engine_access(struct file *file, const struct access *access, MPI_Status *status)
{
	struct transfer transfer;
	struct saved_error outcome;
	int error = transfer_init(&transfer, file, access, BLOCKING, &outcome);

	if (error) {
		set_status(status, 0);
		return engine_return(access->call, file->name, error);
	}
	error = transfer.path == PATH_COMBINED ? error_restore(&outcome) : transfer_run(&transfer);
	if (access->positioning == AT_OWN_POINTER && transfer.file_bytes < transfer.span.bytes)
		pointer_return_own(file, transfer.span.stream_offset, transfer.span.bytes,
				   transfer.file_bytes);
	set_status(status, transfer.memory_bytes);
	transfer_fini(&transfer);
	return error_code(error);
}

int engine_start(struct file *file, const struct access *access, void (*notify)(void *context),
		 void *context, struct job **job)
{
	struct transfer transfer;
	int error = transfer_init(&transfer, file, access, NONBLOCKING, NULL);

	if (!error)
		error = background_start(&transfer, notify, context, job);
	return error ? engine_return(access->call, file->name, error) : MPI_SUCCESS;
}

int engine_finish(struct job *job, MPI_Status *status)
{
	uint64_t bytes;
	int error = background_await(job, &bytes);

	set_status(status, bytes);
	return error_code(error);
}

void engine_disown(struct job *job)
{
	background_disown(job);
}

void engine_free_job(struct job *job)
{
	background_free(job);
}

int engine_begin(struct file *file, const struct access *access)
{
	struct transfer transfer;
	struct saved_error outcome;
	int error = transfer_init(&transfer, file, access, SPLIT, &outcome);

	if (!error && transfer.path == PATH_COMBINED)
		error = background_keep(&transfer, &outcome, &file->split);
	else if (!error)
		error = background_start(&transfer, NULL, NULL, &file->split);
	return error ? engine_return(access->call, file->name, error) : MPI_SUCCESS;
}

int engine_end(struct file *file, const char *call, MPI_Status *status)
{
	uint64_t bytes = 0;
	int error = file->split ? background_await(file->split, &bytes)
				: error_set(MPI_ERR_REQUEST, "no split collective has begun");

	background_free(file->split);
	file->split = NULL;
	set_status(status, bytes);
	return engine_return(call, file->name, error);
}

void engine_stop(void)
{
	background_stop();
}
