/* Moves, seeks and gives the file pointers. */
#include "engine/pointer.h"

#include "engine/agree.h"
#include "engine/error.h"
#include "engine/view.h"

static int check_room(uint64_t start, uint64_t bytes)
{
	if (start > INT64_MAX || bytes > INT64_MAX - start)
		return error_set(MPI_ERR_ARG, "the file pointer would pass 2^63 bytes");
	return MPI_SUCCESS;
}

int pointer_take_own(struct file *file, uint64_t bytes, uint64_t *start)
{
	pthread_mutex_lock(&file->mutex);
	*start = file->position;

	int error = check_room(*start, bytes);
	if (!error)
		file->position += bytes;
	pthread_mutex_unlock(&file->mutex);
	return error;
}

void pointer_return_own(struct file *file, uint64_t start, uint64_t taken, uint64_t used)
{
	pthread_mutex_lock(&file->mutex);
	if (file->position == start + taken)
		file->position = start + used - used % file->view.etype_bytes;
	pthread_mutex_unlock(&file->mutex);
}

static uint64_t use_shared_key(struct file *file)
{
	pthread_mutex_lock(&file->mutex);
	uint64_t key = file->shared_key;
	file->shared_used = true;
	pthread_mutex_unlock(&file->mutex);
	return key;
}

int pointer_take_shared(struct file *file, uint64_t bytes, uint64_t *start)
{
	int64_t previous = 0;
	int error = error_from_weft(
		weft_counter_add(file->handle, use_shared_key(file), (int64_t)bytes, &previous));

	*start = previous;
	return error ? error : check_room(*start, bytes);
}

int pointer_set_shared(struct file *file, uint64_t stream_offset)
{
	return error_from_weft(
		weft_counter_set(file->handle, use_shared_key(file), (int64_t)stream_offset));
}

int pointer_take_ordered(struct file *file, uint64_t bytes, uint64_t *start)
{
	struct {
		struct saved_error saved_error;
		uint64_t start;
	} taken = {0};
	int last = file->ranks - 1;
	uint64_t before = 0;
	MPI_Request request;

	agree_wait(PMPI_Iexscan(&bytes, &before, 1, MPI_UINT64_T, MPI_SUM, file->comm, &request),
		   &request);
	if (file->rank == 0)
		before = 0;
	if (file->rank == last)
		error_save(pointer_take_shared(file, before + bytes, &taken.start),
			   &taken.saved_error);
	agree_broadcast(&taken, sizeof(taken), last, file->comm);
	*start = taken.start + before;
	return error_restore(&taken.saved_error);
}

/* All ranks turn to a fresh counter, so none need wait for the old one to be cleared. If clearing
 * fails, it only leaves a counter that nobody reads. */
void pointer_reset_shared(struct file *file)
{
	pthread_mutex_lock(&file->mutex);
	uint64_t old_key = file->shared_key++;
	bool used = file->shared_used;
	file->shared_used = false;
	pthread_mutex_unlock(&file->mutex);

	if (used && file->rank == 0)
		weft_counter_set(file->handle, old_key, 0);
}

/* Where a seek leads from a pointer that is now at *stream_offset. */
static int find_target(struct file *file, MPI_Offset offset, int whence, uint64_t *stream_offset)
{
	uint64_t from = whence == MPI_SEEK_CUR ? *stream_offset : 0;
	MPI_Offset size = 0;
	int error = whence == MPI_SEEK_END ? engine_get_size(file, &size) : MPI_SUCCESS;

	pthread_mutex_lock(&file->mutex);
	if (!error && whence == MPI_SEEK_END)
		error = view_find_end(&file->view, size, &from);
	if (!error)
		error = view_step(&file->view, from, offset, stream_offset);
	pthread_mutex_unlock(&file->mutex);
	return error;
}

static int check_seek(const struct file *file, int whence)
{
	if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR && whence != MPI_SEEK_END)
		return error_set(MPI_ERR_ARG, "whence is not MPI_SEEK_SET, _CUR or _END");
	return file_check_not_sequential(file);
}

static MPI_Offset in_etypes(struct file *file, uint64_t stream_offset)
{
	pthread_mutex_lock(&file->mutex);
	uint64_t etype_bytes = file->view.etype_bytes;
	pthread_mutex_unlock(&file->mutex);
	return (MPI_Offset)(stream_offset / etype_bytes);
}

int engine_seek(struct file *file, MPI_Offset offset, int whence)
{
	uint64_t position;
	int error = check_seek(file, whence);

	if (!error)
		error = pointer_take_own(file, 0, &position);
	if (!error)
		error = find_target(file, offset, whence, &position);
	if (error)
		return error;
	pthread_mutex_lock(&file->mutex);
	file->position = position;
	pthread_mutex_unlock(&file->mutex);
	return MPI_SUCCESS;
}

int engine_get_position(struct file *file, MPI_Offset *offset)
{
	uint64_t position;
	int error = file_check_not_sequential(file);

	if (!error)
		error = pointer_take_own(file, 0, &position);
	if (!error)
		*offset = in_etypes(file, position);
	return error;
}

static int move_shared(struct file *file, MPI_Offset offset, int whence)
{
	uint64_t position = 0;
	int error = whence == MPI_SEEK_CUR ? pointer_take_shared(file, 0, &position) : MPI_SUCCESS;

	if (!error)
		error = find_target(file, offset, whence, &position);
	return error ? error : pointer_set_shared(file, position);
}

int engine_seek_shared(struct file *file, MPI_Offset offset, int whence)
{
	int64_t both = (int64_t)((uint64_t)offset ^ (uint64_t)whence << 48);
	int error = agree(file, STEP_SEEK_SHARED, check_seek(file, whence), both);

	if (error)
		return error;
	error = file->rank == 0 ? move_shared(file, offset, whence) : MPI_SUCCESS;
	return agree(file, STEP_SEEK_SHARED, error, 0);
}

int engine_get_position_shared(struct file *file, MPI_Offset *offset)
{
	uint64_t position;
	int error = pointer_take_shared(file, 0, &position);

	if (!error)
		*offset = in_etypes(file, position);
	return error;
}
