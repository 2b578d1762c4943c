/* Checks of the access mode, and the end of every call. */
#include "engine/file.h"

#include "engine/trace.h"

int file_check_direction(const struct file *file, enum direction direction)
{
	if (direction == WRITE && (file->amode & MPI_MODE_RDONLY))
		return error_set(MPI_ERR_READ_ONLY, "the file was opened with MPI_MODE_RDONLY");
	if (direction == READ && (file->amode & MPI_MODE_WRONLY))
		return error_set(MPI_ERR_ACCESS, "the file was opened with MPI_MODE_WRONLY");
	return MPI_SUCCESS;
}

int file_check_not_sequential(const struct file *file)
{
	if (file->amode & MPI_MODE_SEQUENTIAL)
		return error_set(MPI_ERR_UNSUPPORTED_OPERATION,
				 "the file was opened with MPI_MODE_SEQUENTIAL");
	return MPI_SUCCESS;
}

int engine_return(const char *call, const char *name, int error)
{
	trace_print(&(struct trace){.call = call, .name = name, .error = error});
	return error_code(error);
}
