/* The calls that act on a file as a whole: size, sync, atomic mode and hints. */
#include "engine/agree.h"
#include "engine/data/background.h"
#include "engine/error.h"

static int check_resizing(const struct file *file, MPI_Offset size)
{
	if (size < 0)
		return error_set(MPI_ERR_ARG, "the size is negative");

	int error = file_check_not_sequential(file);
	return error ? error : file_check_direction(file, WRITE);
}

/* Every rank's earlier writes come before the change, and its later ones after it. */
static int resize(struct file *file, enum step step, MPI_Offset size)
{
	background_drain(file);

	int error = agree(file, step, check_resizing(file, size), size);
	if (error)
		return error;
	if (file->rank == 0) {
		if (step == STEP_SET_SIZE)
			error = error_from_weft(weft_ftruncate(file->handle, size));
		else if (size > 0)
			error = error_from_weft(weft_allocate(file->handle, 0, 0, size));
		first_open_refresh(&file->first_open);
	}
	return agree(file, step, error, 0);
}

int engine_set_size(struct file *file, MPI_Offset size)
{
	return resize(file, STEP_SET_SIZE, size);
}

int engine_preallocate(struct file *file, MPI_Offset size)
{
	return resize(file, STEP_PREALLOCATE, size);
}

int engine_get_size(struct file *file, MPI_Offset *size)
{
	struct weft_stat stat;
	int error = error_from_weft(weft_fstat(file->handle, &stat));

	if (!error)
		*size = (MPI_Offset)stat.size;
	return error;
}

int engine_sync_alone(struct file *file)
{
	int error = MPI_SUCCESS;

	background_drain(file);
	if (!(file->amode & MPI_MODE_RDONLY))
		error = error_from_weft(weft_fsync(file->handle));
	return error ? error : background_take_unheard(file);
}

/* Every rank syncs, since only a writer can tell that a power cut took its writes. */
int engine_sync(struct file *file)
{
	return agree(file, STEP_SYNC, engine_sync_alone(file), 0);
}

int engine_set_atomicity(struct file *file, bool atomic)
{
	background_drain(file);

	int error = agree(file, STEP_SET_ATOMICITY, MPI_SUCCESS, atomic);
	if (error)
		return error;
	pthread_mutex_lock(&file->mutex);
	file->atomic = atomic;
	pthread_mutex_unlock(&file->mutex);
	return MPI_SUCCESS;
}

bool engine_get_atomicity(struct file *file)
{
	pthread_mutex_lock(&file->mutex);
	bool atomic = file->atomic;
	pthread_mutex_unlock(&file->mutex);
	return atomic;
}

/* The ranks do not meet to change hints, so their next collective transfer settles what follows. */
static void call_for_vote(struct file *file)
{
	file->prospects[READ] = file->prospects[WRITE] = (struct prospect){.may_pay = true};
}

void engine_set_hints(struct file *file, MPI_Info info)
{
	call_for_vote(file);
	pthread_mutex_lock(&file->mutex);
	hints_apply(&file->hints, info);
	pthread_mutex_unlock(&file->mutex);
}

bool engine_set_hint(struct file *file, const char *key, const char *text)
{
	if (hints_key_is_for_combining(key)) /* other keys may be given to just some ranks */
		call_for_vote(file);
	pthread_mutex_lock(&file->mutex);
	bool in_force = hints_set(&file->hints, key, text);
	pthread_mutex_unlock(&file->mutex);
	return in_force;
}

struct hints engine_get_hints(struct file *file)
{
	pthread_mutex_lock(&file->mutex);
	struct hints hints = file->hints;
	pthread_mutex_unlock(&file->mutex);
	return hints;
}
