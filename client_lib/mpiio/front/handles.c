/* The table of open files, and their private handles. */
#include "front/handles.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OWN_TAG 0x7765 /* any that the program is unlikely to use on MPI_COMM_SELF */

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static struct hash files;

/* Opening is collective, so threads take turns, and stay off the program's MPI_COMM_SELF. */
static int open_alone(const char *path, MPI_File *handle)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static MPI_Comm alone = MPI_COMM_NULL;
	int error = MPI_SUCCESS;
	MPI_Group group;

	pthread_mutex_lock(&mutex);
	if (alone == MPI_COMM_NULL) {
		PMPI_Comm_group(MPI_COMM_SELF, &group);
		error = PMPI_Comm_create_group(MPI_COMM_SELF, group, OWN_TAG, &alone);
		PMPI_Group_free(&group);
		if (!error)
			PMPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
	}
	if (!error)
		error = REAL(File_open)(alone, path, MPI_MODE_RDONLY, MPI_INFO_NULL, handle);
	pthread_mutex_unlock(&mutex);
	return error;
}

/* An empty file in memory. Read-only, so that a write that gets past the front fails. Its name must
 * be unique on the host, since Open MPI names a semaphore after it. */
int handle_open_private(MPI_File *handle)
{
	char path[] = "/dev/shm/weft-handle-XXXXXX";
	int fd = mkostemp(path, O_CLOEXEC);

	*handle = MPI_FILE_NULL;
	if (fd < 0)
		return MPI_ERR_IO;
	close(fd);

	int error = open_alone(path, handle);

	unlink(path);
	if (error) {
		*handle = MPI_FILE_NULL;
		return MPI_ERR_IO;
	}
#ifdef OPEN_MPI
	char semaphore[sizeof(path) + 8]; /* which a killed rank would leave behind */

	snprintf(semaphore, sizeof(semaphore), "OMPIO_%s", strrchr(path, '/') + 1);
	sem_unlink(semaphore);
#else
	/* MPICH 4.0 takes no reference to the handler that a file inherits, yet drops one at close.
	 * In later versions this only keeps the handler from being freed. */
	PMPI_File_get_errhandler(*handle, &(MPI_Errhandler){0});
#endif
	return MPI_SUCCESS;
}

void handle_close_private(MPI_File *handle)
{
	if (*handle != MPI_FILE_NULL)
		REAL(File_close)(handle);
	*handle = MPI_FILE_NULL;
}

void handles_add(struct open_file *file)
{
	pthread_rwlock_wrlock(&lock);
	HASH_ADD(&files, file, handle);
	pthread_rwlock_unlock(&lock);
}

void handles_remove(struct open_file *file)
{
	pthread_rwlock_wrlock(&lock);
	hash_remove(&files, &file->hashed);
	pthread_rwlock_unlock(&lock);
}

struct open_file *handles_find(MPI_File handle)
{
	struct open_file *file;

	pthread_rwlock_rdlock(&lock);
	file = hash_find(&files, &handle, sizeof(MPI_File));
	pthread_rwlock_unlock(&lock);
	return file;
}

bool front_has_file(const void *handle)
{
	return handles_find((MPI_File)handle) != NULL;
}

struct open_file *handles_oldest(void)
{
	return hash_first(&files);
}

/* Open MPI does not call a handler for MPI_FILE_NULL, but a new handle inherits it. */
static void raise_without_file(int code)
{
	MPI_File handle = MPI_FILE_NULL;

#ifdef OPEN_MPI
	if (handle_open_private(&handle))
		return;
#endif
	PMPI_File_call_errhandler(handle, code);
	handle_close_private(&handle);
}

int handle_raise(MPI_File handle, int code)
{
	if (code && handle == MPI_FILE_NULL)
		raise_without_file(code);
	else if (code)
		PMPI_File_call_errhandler(handle, code);
	return code;
}
