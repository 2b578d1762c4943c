/* The front that Open MPI 4.1 loads as an io component. Only this folder sees Open MPI's internals;
 * it translates and decides nothing. */
#pragma once

#include "ompi_config.h"

#include "engine/engine.h"
#include "ompi/file/file.h"
#include "ompi/mca/io/io.h"

/* What Open MPI keeps for us with each file. The tag is the one that it declares. */
struct mca_io_base_file_t {
	struct file *file;
	_Atomic bool info_stale; /* see info.c */
};

/* module.c */
extern const mca_io_base_module_2_0_0_t front_module;

/* info.c: a file's hints, as MPI_File_set_info and MPI_File_get_info reach them. */
int info_take_given(ompi_file_t *handle, MPI_Info *given);
void info_subscribe(ompi_file_t *handle);
void info_publish(ompi_file_t *handle);

/* request.c */
int request_start(ompi_file_t *handle, const struct access *access, ompi_request_t **base);
void request_forget_file(ompi_file_t *handle);
void request_stop(void);

/* The engine's file, for a call that is starting. */
static inline struct file *front_enter(ompi_file_t *handle)
{
	if (handle->f_io_selected_data->info_stale)
		info_publish(handle);
	return handle->f_io_selected_data->file;
}
