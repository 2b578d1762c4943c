/* The module: one slot for each MPI_File call, handed on to the engine. */
#include "component/component.h"
#include "engine/data_calls.h"

static int leave(ompi_file_t *handle, const char *call, int error)
{
	return engine_return(call, handle->f_filename, error);
}

static int file_open(MPI_Comm comm, const char *name, int amode, opal_info_t *info,
		     ompi_file_t *handle)
{
	struct mca_io_base_file_t *data = calloc(1, sizeof(*data));
	MPI_Info given;

	(void)info; /* it is the handle's */
	if (!data || info_take_given(handle, &given)) {
		free(data);
		return MPI_ERR_NO_MEM;
	}
	handle->f_io_selected_data = data;

	int error = engine_open(comm, name, amode, given, MPI_SUCCESS, &data->file);
	PMPI_Info_free(&given);
	if (!error)
		info_subscribe(handle);
	return leave(handle, "MPI_File_open", error);
}

/* Also called after a failed open, and inside MPI_Finalize for a file that was left open. Open MPI
 * discards the result, so only the error handler can hear of a failure. */
static int file_close(ompi_file_t *handle)
{
	struct mca_io_base_file_t *data = handle->f_io_selected_data;
	int error = MPI_SUCCESS;

	if (data && data->file) {
		request_forget_file(handle);
		error = leave(handle, "MPI_File_close", engine_close(data->file));
	}
	if (error)
		PMPI_File_call_errhandler(handle, error);
	handle->f_io_selected_data = NULL;
	free(data);
	return error;
}

static int file_set_size(ompi_file_t *handle, MPI_Offset size)
{
	return leave(handle, "MPI_File_set_size", engine_set_size(front_enter(handle), size));
}

static int file_preallocate(ompi_file_t *handle, MPI_Offset size)
{
	return leave(handle, "MPI_File_preallocate", engine_preallocate(front_enter(handle), size));
}

static int file_get_size(ompi_file_t *handle, MPI_Offset *size)
{
	return leave(handle, "MPI_File_get_size", engine_get_size(front_enter(handle), size));
}

static int file_get_amode(ompi_file_t *handle, int *amode)
{
	*amode = handle->f_amode;
	return leave(handle, "MPI_File_get_amode", MPI_SUCCESS);
}

static int file_sync(ompi_file_t *handle)
{
	return leave(handle, "MPI_File_sync", engine_sync(front_enter(handle)));
}

static int file_set_atomicity(ompi_file_t *handle, int atomic)
{
	return leave(handle, "MPI_File_set_atomicity",
		     engine_set_atomicity(front_enter(handle), atomic));
}

static int file_get_atomicity(ompi_file_t *handle, int *atomic)
{
	*atomic = engine_get_atomicity(front_enter(handle));
	return leave(handle, "MPI_File_get_atomicity", MPI_SUCCESS);
}

static int file_set_view(ompi_file_t *handle, MPI_Offset displacement, MPI_Datatype etype,
			 MPI_Datatype filetype, const char *datarep, opal_info_t *info)
{
	MPI_Info given = info ? (MPI_Info)info : MPI_INFO_NULL;
	int error =
		engine_set_view(front_enter(handle), displacement, etype, filetype, datarep, given);

	if (given != MPI_INFO_NULL)
		info_publish(handle);
	return leave(handle, "MPI_File_set_view", error);
}

static int file_get_view(ompi_file_t *handle, MPI_Offset *displacement, MPI_Datatype *etype,
			 MPI_Datatype *filetype, char *datarep)
{
	engine_get_view(front_enter(handle), displacement, etype, filetype, datarep);
	return leave(handle, "MPI_File_get_view", MPI_SUCCESS);
}

static int file_get_byte_offset(ompi_file_t *handle, MPI_Offset offset, MPI_Offset *file_offset)
{
	return leave(handle, "MPI_File_get_byte_offset",
		     engine_get_byte_offset(front_enter(handle), offset, file_offset));
}

static int file_get_type_extent(ompi_file_t *handle, MPI_Datatype datatype, MPI_Aint *extent)
{
	return leave(handle, "MPI_File_get_type_extent",
		     engine_get_type_extent(front_enter(handle), datatype, extent));
}

static int file_seek(ompi_file_t *handle, MPI_Offset offset, int whence)
{
	return leave(handle, "MPI_File_seek", engine_seek(front_enter(handle), offset, whence));
}

static int file_get_position(ompi_file_t *handle, MPI_Offset *offset)
{
	return leave(handle, "MPI_File_get_position",
		     engine_get_position(front_enter(handle), offset));
}

static int file_seek_shared(ompi_file_t *handle, MPI_Offset offset, int whence)
{
	return leave(handle, "MPI_File_seek_shared",
		     engine_seek_shared(front_enter(handle), offset, whence));
}

static int file_get_position_shared(ompi_file_t *handle, MPI_Offset *offset)
{
	return leave(handle, "MPI_File_get_position_shared",
		     engine_get_position_shared(front_enter(handle), offset));
}

#define COUNT int

#define BLOCKING(name, direction, positioning, collective)                                      \
	static int file_##name(PLACE_##positioning, DATA_##direction, MPI_Status *status)       \
	{                                                                                       \
		return engine_access(front_enter(handle),                                       \
				     ACCESS(name, direction, positioning, collective), status); \
	}

#define NONBLOCKING(name, direction, positioning, collective)                                  \
	static int file_##name(PLACE_##positioning, DATA_##direction, MPI_Request *request)    \
	{                                                                                      \
		return request_start(handle, ACCESS(name, direction, positioning, collective), \
				     request);                                                 \
	}

#define SPLIT(name, direction, positioning, collective)                                           \
	static int file_##name##_begin(PLACE_##positioning, DATA_##direction)                     \
	{                                                                                         \
		return engine_begin(front_enter(handle),                                          \
				    ACCESS(name##_begin, direction, positioning, collective));    \
	}                                                                                         \
	static int file_##name##_end(ompi_file_t *handle, BUFFER_##direction, MPI_Status *status) \
	{                                                                                         \
		(void)buffer;                                                                     \
		return engine_end(front_enter(handle), "MPI_File_" #name "_end", status);         \
	}

BLOCKING_CALLS(BLOCKING)
NONBLOCKING_CALLS(NONBLOCKING)
SPLIT_CALLS(SPLIT)

const mca_io_base_module_2_0_0_t front_module = {
	.io_module_file_open = file_open,
	.io_module_file_close = file_close,
	.io_module_file_set_size = file_set_size,
	.io_module_file_preallocate = file_preallocate,
	.io_module_file_get_size = file_get_size,
	.io_module_file_get_amode = file_get_amode,
	.io_module_file_set_view = file_set_view,
	.io_module_file_get_view = file_get_view,
	.io_module_file_read_at = file_read_at,
	.io_module_file_read_at_all = file_read_at_all,
	.io_module_file_write_at = file_write_at,
	.io_module_file_write_at_all = file_write_at_all,
	.io_module_file_iread_at = file_iread_at,
	.io_module_file_iwrite_at = file_iwrite_at,
	.io_module_file_iread_at_all = file_iread_at_all,
	.io_module_file_iwrite_at_all = file_iwrite_at_all,
	.io_module_file_read = file_read,
	.io_module_file_read_all = file_read_all,
	.io_module_file_write = file_write,
	.io_module_file_write_all = file_write_all,
	.io_module_file_iread = file_iread,
	.io_module_file_iwrite = file_iwrite,
	.io_module_file_iread_all = file_iread_all,
	.io_module_file_iwrite_all = file_iwrite_all,
	.io_module_file_seek = file_seek,
	.io_module_file_get_position = file_get_position,
	.io_module_file_get_byte_offset = file_get_byte_offset,
	.io_module_file_read_shared = file_read_shared,
	.io_module_file_write_shared = file_write_shared,
	.io_module_file_iread_shared = file_iread_shared,
	.io_module_file_iwrite_shared = file_iwrite_shared,
	.io_module_file_read_ordered = file_read_ordered,
	.io_module_file_write_ordered = file_write_ordered,
	.io_module_file_seek_shared = file_seek_shared,
	.io_module_file_get_position_shared = file_get_position_shared,
	.io_module_file_read_at_all_begin = file_read_at_all_begin,
	.io_module_file_read_at_all_end = file_read_at_all_end,
	.io_module_file_write_at_all_begin = file_write_at_all_begin,
	.io_module_file_write_at_all_end = file_write_at_all_end,
	.io_module_file_read_all_begin = file_read_all_begin,
	.io_module_file_read_all_end = file_read_all_end,
	.io_module_file_write_all_begin = file_write_all_begin,
	.io_module_file_write_all_end = file_write_all_end,
	.io_module_file_read_ordered_begin = file_read_ordered_begin,
	.io_module_file_read_ordered_end = file_read_ordered_end,
	.io_module_file_write_ordered_begin = file_write_ordered_begin,
	.io_module_file_write_ordered_end = file_write_ordered_end,
	.io_module_file_get_type_extent = file_get_type_extent,
	.io_module_file_set_atomicity = file_set_atomicity,
	.io_module_file_get_atomicity = file_get_atomicity,
	.io_module_file_sync = file_sync,
};
