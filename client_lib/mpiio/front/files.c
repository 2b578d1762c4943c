/* The calls on an open file, each handed on to the engine. */
#include "engine/data_calls.h"
#include "engine/error.h"
#include "front/handles.h"
#include "front/requests.h"

#define COUNT MPI_Count

#define CALL(name, ...)                              \
	EXPORTED int front_File_##name(__VA_ARGS__); \
	int front_File_##name(__VA_ARGS__)

/* Ends the call of this name with an error class. */
#define LEAVE(name, error) leave(handle, "MPI_File_" #name, error)

/* Refuses a call that has nowhere to put a result. */
#define REQUIRE(name, has_places) \
	if (!(has_places))        \
	return LEAVE(name, error_set(MPI_ERR_ARG, "the pointer for a result is NULL"))

static struct file *file_of(MPI_File handle)
{
	return handles_find(handle)->file;
}

static int leave(MPI_File handle, const char *call, int error)
{
	return handle_raise(handle, engine_return(call, handles_find(handle)->name, error));
}

CALL(set_size, MPI_File handle, MPI_Offset size)
{
	return LEAVE(set_size, engine_set_size(file_of(handle), size));
}

CALL(preallocate, MPI_File handle, MPI_Offset size)
{
	return LEAVE(preallocate, engine_preallocate(file_of(handle), size));
}

CALL(get_size, MPI_File handle, MPI_Offset *size)
{
	REQUIRE(get_size, size);
	return LEAVE(get_size, engine_get_size(file_of(handle), size));
}

CALL(get_group, MPI_File handle, MPI_Group *group)
{
	REQUIRE(get_group, group);
	return LEAVE(get_group, PMPI_Group_excl(handles_find(handle)->group, 0, &(int){0}, group));
}

CALL(get_amode, MPI_File handle, int *amode)
{
	REQUIRE(get_amode, amode);
	*amode = handles_find(handle)->amode;
	return LEAVE(get_amode, MPI_SUCCESS);
}

CALL(set_info, MPI_File handle, MPI_Info info)
{
	engine_set_hints(file_of(handle), info);
	return LEAVE(set_info, MPI_SUCCESS);
}

CALL(get_info, MPI_File handle, MPI_Info *info)
{
	struct hints hints = engine_get_hints(file_of(handle));
	char text[HINT_TEXT_MAX];

	REQUIRE(get_info, info);
	PMPI_Info_create(info);
	for (enum hint hint = 0; hint < HINT_COUNT; hint++) {
		hints_format(&hints, hint, text);
		PMPI_Info_set(*info, hints_key(hint), text);
	}
	return LEAVE(get_info, MPI_SUCCESS);
}

CALL(sync, MPI_File handle)
{
	return LEAVE(sync, engine_sync(file_of(handle)));
}

CALL(set_atomicity, MPI_File handle, int atomic)
{
	return LEAVE(set_atomicity, engine_set_atomicity(file_of(handle), atomic));
}

CALL(get_atomicity, MPI_File handle, int *atomic)
{
	REQUIRE(get_atomicity, atomic);
	*atomic = engine_get_atomicity(file_of(handle));
	return LEAVE(get_atomicity, MPI_SUCCESS);
}

CALL(set_view, MPI_File handle, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
     const char *datarep, MPI_Info info)
{
	return LEAVE(set_view, engine_set_view(file_of(handle), displacement, etype, filetype,
					       datarep, info));
}

CALL(get_view, MPI_File handle, MPI_Offset *displacement, MPI_Datatype *etype,
     MPI_Datatype *filetype, char *datarep)
{
	REQUIRE(get_view, displacement && etype && filetype && datarep);
	engine_get_view(file_of(handle), displacement, etype, filetype, datarep);
	return LEAVE(get_view, MPI_SUCCESS);
}

CALL(get_byte_offset, MPI_File handle, MPI_Offset offset, MPI_Offset *file_offset)
{
	REQUIRE(get_byte_offset, file_offset);
	return LEAVE(get_byte_offset, engine_get_byte_offset(file_of(handle), offset, file_offset));
}

CALL(get_type_extent, MPI_File handle, MPI_Datatype datatype, MPI_Aint *extent)
{
	REQUIRE(get_type_extent, extent);
	return LEAVE(get_type_extent, engine_get_type_extent(file_of(handle), datatype, extent));
}

CALL(seek, MPI_File handle, MPI_Offset offset, int whence)
{
	return LEAVE(seek, engine_seek(file_of(handle), offset, whence));
}

CALL(get_position, MPI_File handle, MPI_Offset *offset)
{
	REQUIRE(get_position, offset);
	return LEAVE(get_position, engine_get_position(file_of(handle), offset));
}

CALL(seek_shared, MPI_File handle, MPI_Offset offset, int whence)
{
	return LEAVE(seek_shared, engine_seek_shared(file_of(handle), offset, whence));
}

CALL(get_position_shared, MPI_File handle, MPI_Offset *offset)
{
	REQUIRE(get_position_shared, offset);
	return LEAVE(get_position_shared, engine_get_position_shared(file_of(handle), offset));
}

#define BLOCKING(name, direction, positioning, collective)                                        \
	CALL(name, PLACE_##positioning, DATA_##direction, MPI_Status *status)                     \
	{                                                                                         \
		return handle_raise(                                                              \
			handle,                                                                   \
			engine_access(file_of(handle),                                            \
				      ACCESS(name, direction, positioning, collective), status)); \
	}

#define NONBLOCKING(name, direction, positioning, collective)                                   \
	CALL(name, PLACE_##positioning, DATA_##direction, MPI_Request *request)                 \
	{                                                                                       \
		REQUIRE(name, request);                                                         \
		return handle_raise(                                                            \
			handle,                                                                 \
			request_start(handle, ACCESS(name, direction, positioning, collective), \
				      request));                                                \
	}

#define SPLIT(name, direction, positioning, collective)                                          \
	CALL(name##_begin, PLACE_##positioning, DATA_##direction)                                \
	{                                                                                        \
		return handle_raise(                                                             \
			handle, engine_begin(file_of(handle), ACCESS(name##_begin, direction,    \
								     positioning, collective))); \
	}                                                                                        \
	CALL(name##_end, MPI_File handle, BUFFER_##direction, MPI_Status *status)                \
	{                                                                                        \
		(void)buffer;                                                                    \
		return handle_raise(                                                             \
			handle, engine_end(file_of(handle), "MPI_File_" #name "_end", status));  \
	}

BLOCKING_CALLS(BLOCKING)
NONBLOCKING_CALLS(NONBLOCKING)
SPLIT_CALLS(SPLIT)
