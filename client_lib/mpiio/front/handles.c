/* The table of open files, and their private handles. */
#include "front/handles.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static struct open_file *files;

/* A file in memory, beside which MPI can make none of its own. Read-only, so that a write that gets
 * past the front fails. */
int handle_open_private(MPI_File *handle)
{
	int fd = memfd_create("weft-handle", MFD_CLOEXEC);
	char path[32];

	*handle = MPI_FILE_NULL;
	if (fd < 0)
		return MPI_ERR_IO;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	int error = REAL(File_open)(MPI_COMM_SELF, path, MPI_MODE_RDONLY, MPI_INFO_NULL, handle);

	close(fd);
	if (error)
		*handle = MPI_FILE_NULL;
	return error ? MPI_ERR_IO : MPI_SUCCESS;
}

void handle_close_private(MPI_File *handle)
{
	if (*handle != MPI_FILE_NULL)
		REAL(File_close)(handle);
	*handle = MPI_FILE_NULL;
}

bool handles_add(struct open_file *file)
{
	pthread_rwlock_wrlock(&lock);
	HASH_ADD_PTR(files, handle, file);
	pthread_rwlock_unlock(&lock);
	return file->hh.tbl != NULL;
}

void handles_remove(struct open_file *file)
{
	pthread_rwlock_wrlock(&lock);
	HASH_DEL(files, file);
	pthread_rwlock_unlock(&lock);
}

struct open_file *handles_find(MPI_File handle)
{
	struct open_file *file;

	pthread_rwlock_rdlock(&lock);
	HASH_FIND_PTR(files, &handle, file);
	pthread_rwlock_unlock(&lock);
	return file;
}

bool front_has_file(const void *handle)
{
	return handles_find((MPI_File)handle) != NULL;
}

struct open_file *handles_oldest(void)
{
	return files;
}

/* Open MPI does not call a handler for MPI_FILE_NULL, but a new handle inherits it. */
int handle_raise(MPI_File handle, int code)
{
	MPI_File raised_on = handle;

	if (code && (handle != MPI_FILE_NULL || handle_open_private(&raised_on) == MPI_SUCCESS))
		PMPI_File_call_errhandler(raised_on, code);
	if (raised_on != handle)
		handle_close_private(&raised_on);
	return code;
}
