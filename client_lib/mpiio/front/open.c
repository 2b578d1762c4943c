/* Opening, closing and deleting: which files are Weft's. */
#include "front/handles.h"
#include "front/requests.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

EXPORTED typeof(PMPI_File_open) front_File_open;
EXPORTED typeof(PMPI_File_close) front_File_close;
EXPORTED typeof(PMPI_File_delete) front_File_delete;

static bool is_turned_off;
static pid_t finalizer; /* the process that called MPI_Finalize, as opposed to its children */

/* MPI may open and delete files of its own while it serves one of the program's. */
static _Thread_local bool is_inside_mpi;

/* Open MPI's choice of io components treats the front as the component "weft". Open MPI reads it
 * when it first opens a file, and must then have a component of its own to use. */
static void read_choice_of_components(void)
{
#ifdef OPEN_MPI
	const char *choice = getenv("OMPI_MCA_io");
	bool excludes = choice && choice[0] == '^', is_named = false;
	char others[256] = "";
	size_t used = 0;

	for (const char *item = choice; item && *item; item += strcspn(item, ",")) {
		item += strspn(item, "^,");

		int bytes = (int)strcspn(item, ",");

		if (bytes == 4 && strncmp(item, "weft", 4) == 0)
			is_named = true;
		else if (bytes > 0 && used < sizeof(others))
			used += snprintf(others + used, sizeof(others) - used, ",%.*s", bytes,
					 item);
	}
	is_turned_off = choice && *choice && is_named == excludes;
	if (is_named && !excludes && used > 0)
		setenv("OMPI_MCA_io", others + 1, true);
	else if (is_named && !excludes)
		unsetenv("OMPI_MCA_io");
#endif
}

/* Arguments that are not valid are MPI's to refuse. A program of MPI 4's sessions has no
 * MPI_COMM_SELF. */
static bool may_serve(const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int initialized, finalized;

	pthread_once(&once, read_choice_of_components);
	PMPI_Initialized(&initialized);
	PMPI_Finalized(&finalized);
	return name && initialized && !finalized && !is_turned_off && !is_inside_mpi;
}

static bool is_intracommunicator(MPI_Comm comm)
{
	int is_inter = true;

	if (comm != MPI_COMM_NULL)
		PMPI_Comm_test_inter(comm, &is_inter);
	return !is_inter;
}

/* MPI_Finalize runs older callbacks after this one, and HDF5's then writes and closes its files. So
 * the files stay open. The order of callbacks may differ between ranks, so none waits for another.
 */
static int sync_forgotten_files(MPI_Comm comm, int key, void *value, void *context)
{
	(void)comm, (void)key, (void)value, (void)context;
	for (struct open_file *file = handles_oldest(), *next; file; file = next) {
		next = hash_next(&file->hashed);
		handle_raise(file->handle, engine_return("MPI_Finalize", file->name,
							 engine_sync_alone(file->file)));
	}
	finalizer = getpid();
	return MPI_SUCCESS;
}

/* Their private handles have ended with MPI. */
__attribute__((destructor)) static void close_forgotten_files(void)
{
	int finalized = false;

	if (finalizer == getpid() && handles_oldest())
		PMPI_Finalized(&finalized);
	for (struct open_file *file; finalized && (file = handles_oldest());) {
		handles_remove(file);
		engine_return("MPI_File_close", file->name, engine_close(file->file));
		free(file);
	}
}

static void watch_for_finalize(void)
{
	int keyval;

	PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sync_forgotten_files, &keyval, NULL);
	PMPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
}

/* Returns the file in the table, or NULL. */
static struct open_file *open_file_new(const char *name, int amode)
{
	struct open_file *file = calloc(1, sizeof(*file) + strlen(name) + 1);

	if (!file)
		return NULL;
	file->amode = amode;
	memcpy(file->name, name, strlen(name) + 1);
	if (handle_open_private(&file->handle) == MPI_SUCCESS) {
		handles_add(file);
		return file;
	}
	handle_close_private(&file->handle);
	free(file);
	return NULL;
}

static int open_file_end(struct open_file *file, int code)
{
	handles_remove(file);
	handle_raise(file->handle, code);
	handle_close_private(&file->handle);
	free(file);
	return code;
}

static int open_on_weft(MPI_Comm comm, const char *name, int amode, MPI_Info info, MPI_File *handle)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct open_file *file = open_file_new(name, amode);
	struct file *opened = NULL;
	int code = engine_return(
		"MPI_File_open", name,
		engine_open(comm, name, amode, info, file ? MPI_SUCCESS : MPI_ERR_IO, &opened));

	*handle = MPI_FILE_NULL;
	if (code || !file) {
		if (file)
			open_file_end(file, MPI_SUCCESS);
		return handle_raise(MPI_FILE_NULL, code);
	}
	pthread_once(&once, watch_for_finalize);
	file->file = opened;
	PMPI_Comm_group(comm, &file->group);
	*handle = file->handle;
	return MPI_SUCCESS;
}

int front_File_open(MPI_Comm comm, const char *name, int amode, MPI_Info info, MPI_File *handle)
{
	bool was_inside = is_inside_mpi;

	if (may_serve(name) && handle && is_intracommunicator(comm) &&
	    engine_serves_file(comm, name))
		return open_on_weft(comm, name, amode, info, handle);
	is_inside_mpi = true;

	int code = REAL(File_open)(comm, name, amode, info, handle);

	is_inside_mpi = was_inside;
	return code;
}

int front_File_close(MPI_File *handle)
{
	struct open_file *file = handles_find(*handle);

	requests_forget_file(*handle);
	PMPI_Group_free(&file->group);
	*handle = MPI_FILE_NULL;
	return open_file_end(file,
			     engine_return("MPI_File_close", file->name, engine_close(file->file)));
}

int front_File_delete(const char *name, MPI_Info info)
{
	if (!may_serve(name) || !engine_serves_deletion(name))
		return REAL(File_delete)(name, info);
	return handle_raise(MPI_FILE_NULL,
			    engine_return("MPI_File_delete", name, engine_delete(name)));
}
