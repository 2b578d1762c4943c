/* Builds and answers for a file's view. */
#include "engine/view.h"

#include "engine/error.h"
#include "engine/types/contents.h"

#include <string.h>
#include <strings.h>

static int set_datarep(struct view *view, const char *datarep)
{
	static const struct {
		const char *name;
		enum representation representation;
	} known[] = {{"native", NATIVE}, {"internal", NATIVE}, {"external32", EXTERNAL32}};

	for (size_t i = 0; datarep && i < COUNT_OF(known); i++) {
		if (strcasecmp(datarep, known[i].name) == 0) {
			view->datarep = known[i].name;
			view->representation = known[i].representation;
			return MPI_SUCCESS;
		}
	}
	return error_set(MPI_ERR_UNSUPPORTED_DATAREP,
			 "the data representation is not native, internal or external32");
}

static int check_type(const struct weft_type_info *info, const char *role, bool writable)
{
	if (info->size == 0)
		return MPI_SUCCESS;
	if (info->true_lower_bound < 0 || info->extent < 0)
		return error_set(MPI_ERR_TYPE, "the %s has a negative displacement or extent",
				 role);
	if (!(info->flags & WEFT_TYPE_MONOTONIC))
		return error_set(MPI_ERR_TYPE, "the %s's displacements decrease", role);
	if (writable && !(info->flags & WEFT_TYPE_ASCENDING))
		return error_set(MPI_ERR_TYPE, "the %s of a writable file overlaps itself", role);
	return MPI_SUCCESS;
}

static int set_etype(struct view *view, MPI_Datatype handle, bool writable)
{
	struct datatype *etype;
	int error = datatype_get(handle, view->representation, &etype);

	if (error)
		return error;
	view->etype_bytes = etype->info.size;
	error = etype->info.size ? check_type(&etype->info, "etype", writable)
				 : error_set(MPI_ERR_TYPE, "the etype is empty");
	datatype_release(etype);
	return error;
}

static int set_filetype(struct view *view, MPI_Datatype handle, bool writable)
{
	struct datatype *filetype;
	int error = datatype_get(handle, view->representation, &filetype);

	if (error)
		return error;
	error = filetype->info.size % view->etype_bytes
			? error_set(MPI_ERR_TYPE, "the file type is not made of whole etypes")
			: check_type(&filetype->info, "file type", writable);
	if (error)
		datatype_release(filetype);
	else
		view->filetype = filetype;
	return error;
}

int view_init(struct view *view, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
	      const char *datarep, bool writable)
{
	*view = (struct view){.displacement = displacement};
	if (displacement < 0)
		return error_set(MPI_ERR_ARG, "the displacement is negative");

	int error = set_datarep(view, datarep);
	if (!error)
		error = set_etype(view, etype, writable);
	if (!error)
		error = set_filetype(view, filetype, writable);
	if (error)
		return error;
	view->etype_handle = contents_copy_handle(etype);
	view->filetype_handle = contents_copy_handle(filetype);
	return MPI_SUCCESS;
}

int view_init_default(struct view *view)
{
	return view_init(view, 0, MPI_BYTE, MPI_BYTE, "native", true);
}

void view_fini(struct view *view)
{
	int finalized;

	if (!view->filetype)
		return;
	datatype_release(view->filetype);
	PMPI_Finalized(&finalized);
	if (finalized)
		return;
	contents_free_handle(view->etype_handle);
	contents_free_handle(view->filetype_handle);
}

struct weft_view view_for_weft(const struct view *view)
{
	return (struct weft_view){view->displacement, view->filetype->type};
}

int view_step(const struct view *view, uint64_t from, MPI_Offset etypes, uint64_t *stream_offset)
{
	int64_t offset;

	if (__builtin_mul_overflow(etypes, view->etype_bytes, &offset) ||
	    __builtin_add_overflow(offset, from, &offset) || offset < 0)
		return error_set(MPI_ERR_ARG, "the offset is negative, or beyond 2^63 bytes");
	*stream_offset = offset;
	return MPI_SUCCESS;
}

int view_find_end(const struct view *view, uint64_t file_size, uint64_t *stream_offset)
{
	struct weft_view tiles = view_for_weft(view);
	int64_t end = view->filetype->info.size ? weft_view_stream_offset(&tiles, file_size) : 0;

	*stream_offset = roundup((uint64_t)end, view->etype_bytes);
	return error_from_weft(end);
}

void engine_get_view(struct file *file, MPI_Offset *displacement, MPI_Datatype *etype,
		     MPI_Datatype *filetype, char *datarep)
{
	pthread_mutex_lock(&file->mutex);
	*displacement = (MPI_Offset)file->view.displacement;
	*etype = contents_copy_handle(file->view.etype_handle);
	*filetype = contents_copy_handle(file->view.filetype_handle);
	memccpy(datarep, file->view.datarep, 0, MPI_MAX_DATAREP_STRING);
	pthread_mutex_unlock(&file->mutex);
}

static int find_byte(const struct view *view, MPI_Offset offset, MPI_Offset *file_offset)
{
	struct weft_view tiles = view_for_weft(view);
	uint64_t stream_offset;
	int error = view_step(view, 0, offset, &stream_offset);

	if (error)
		return error;

	int64_t found = view->filetype->info.size ? weft_view_file_offset(&tiles, stream_offset)
						  : (int64_t)view->displacement;
	if (found >= 0)
		*file_offset = found;
	return error_from_weft(found);
}

int engine_get_byte_offset(struct file *file, MPI_Offset offset, MPI_Offset *file_offset)
{
	pthread_mutex_lock(&file->mutex);
	int error = find_byte(&file->view, offset, file_offset);
	pthread_mutex_unlock(&file->mutex);
	return error;
}

int engine_get_type_extent(struct file *file, MPI_Datatype datatype, MPI_Aint *extent)
{
	struct datatype *converted;

	pthread_mutex_lock(&file->mutex);
	enum representation representation = file->view.representation;
	pthread_mutex_unlock(&file->mutex);

	int error = datatype_get(datatype, representation, &converted);
	if (error)
		return error;
	*extent = converted->info.extent;
	datatype_release(converted);
	return MPI_SUCCESS;
}
