/* Changing a file's view, which all its ranks do together. */
#include "engine/agree.h"
#include "engine/combining/vote.h"
#include "engine/data/background.h"
#include "engine/pointer.h"
#include "engine/view.h"

static int locate_shared_pointer(struct file *file, MPI_Offset *file_offset)
{
	MPI_Offset offset;
	int error = engine_get_position_shared(file, &offset);

	return error ? error : engine_get_byte_offset(file, offset, file_offset);
}

int engine_set_view(struct file *file, MPI_Offset displacement, MPI_Datatype etype,
		    MPI_Datatype filetype, const char *datarep, MPI_Info info)
{
	struct view view = {0};
	struct hints hints = engine_get_hints(file);
	int error = MPI_SUCCESS;

	background_drain(file);
	if (file->amode & MPI_MODE_SEQUENTIAL) {
		error = agree(file, STEP_SET_VIEW, MPI_SUCCESS, 0);
		if (error)
			return error;
		if (displacement == MPI_DISPLACEMENT_CURRENT)
			error = locate_shared_pointer(file, &displacement);
	}
	if (!error)
		error = view_init(&view, displacement, etype, filetype, datarep,
				  !(file->amode & MPI_MODE_RDONLY));
	hints_apply(&hints, info);
	error = vote_settle(file, STEP_SET_VIEW, error, &hints, &view);
	if (!error) {
		pthread_mutex_lock(&file->mutex);
		struct view old = file->view;
		file->view = view;
		file->position = 0;
		file->hints = hints;
		pthread_mutex_unlock(&file->mutex);
		pointer_reset_shared(file);
		view = old;
	}
	view_fini(&view);
	return error;
}
