/* The io component: what Open MPI loads, and asks which files are Weft's. */
#include "component/component.h"

#include "ompi/constants.h"

#include <stdio.h>
#include <string.h>

/* ompio's is 30. */
#define PRIORITY 100

/* Other series lay the module out differently under the same interface version. */
static int open_component(void)
{
	char running[MPI_MAX_LIBRARY_VERSION_STRING], built[32];
	int length;

	PMPI_Get_library_version(running, &length);
	length = snprintf(built, sizeof(built), "Open MPI v%d.%d.", OMPI_MAJOR_VERSION,
			  OMPI_MINOR_VERSION);
	return strncmp(running, built, length) == 0 ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

static int close_component(void)
{
	engine_stop();
	request_stop();
	return OMPI_SUCCESS;
}

static int query_threads(bool progress_threads, bool mpi_threads)
{
	(void)progress_threads, (void)mpi_threads;
	return OMPI_SUCCESS;
}

/* Open MPI lets each rank choose a component by itself, and hangs if they differ. */
static const mca_io_base_module_2_0_0_t *query_file(ompi_file_t *handle,
						    struct mca_io_base_file_t **data, int *priority)
{
	*data = NULL;
	*priority = PRIORITY;
	return engine_serves_file(handle->f_comm, handle->f_filename) ? &front_module : NULL;
}

static int unquery_file(ompi_file_t *handle, struct mca_io_base_file_t *data)
{
	(void)handle, (void)data;
	return OMPI_SUCCESS;
}

static int query_deletion(const char *name, opal_info_t *info, struct mca_io_base_delete_t **data,
			  bool *usable, int *priority)
{
	(void)info;
	*data = NULL;
	*usable = engine_serves_deletion(name);
	*priority = PRIORITY;
	return OMPI_SUCCESS;
}

static int delete_file(const char *name, opal_info_t *info, struct mca_io_base_delete_t *data)
{
	(void)info, (void)data;
	return engine_return("MPI_File_delete", name, engine_delete(name));
}

/* A failure here would deny the representation to files elsewhere. Weft's views refuse it. */
static int register_datarep(const char *name, MPI_Datarep_conversion_function *to_memory,
			    MPI_Datarep_conversion_function *to_file,
			    MPI_Datarep_extent_function *extent, void *context)
{
	(void)name, (void)to_memory, (void)to_file, (void)extent, (void)context;
	return OMPI_SUCCESS;
}

__attribute__((visibility("default"))) mca_io_base_component_2_0_0_t mca_io_weft_component = {
	.io_version =
		{
			MCA_IO_BASE_VERSION_2_0_0,
			.mca_component_name = "weft",
			MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
					      OMPI_RELEASE_VERSION),
			.mca_open_component = open_component,
			.mca_close_component = close_component,
		},
	.io_init_query = query_threads,
	.io_file_query = query_file,
	.io_file_unquery = unquery_file,
	.io_delete_query = query_deletion,
	.io_delete_select = delete_file,
	.io_register_datarep = register_datarep,
};
