/* Turns errno values into MPI's error classes, and keeps the words that go with them. */
#include "engine/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* MPI cannot forget a code, so this many are used in turn. */
#define CODES_MAX 16

static _Thread_local char cause[MPI_MAX_ERROR_STRING];

void error_describe(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
}

static int class_of(int number)
{
	switch (number) {
	case ENOENT:
		return MPI_ERR_NO_SUCH_FILE;
	case EEXIST:
		return MPI_ERR_FILE_EXISTS;
	case EACCES:
	case EPERM:
		return MPI_ERR_ACCESS;
	case EROFS:
		return MPI_ERR_READ_ONLY;
	case ENOSPC:
		return MPI_ERR_NO_SPACE;
	case EDQUOT:
		return MPI_ERR_QUOTA;
	case EISDIR:
	case ENOTDIR:
	case ENAMETOOLONG:
	case ELOOP:
		return MPI_ERR_BAD_FILE;
	case EBUSY:
	case ETXTBSY:
		return MPI_ERR_FILE_IN_USE;
	case EFBIG:
	case EOVERFLOW:
		return MPI_ERR_ARG;
	case ENOMEM:
		return MPI_ERR_NO_MEM;
	default:
		return MPI_ERR_IO;
	}
}

int error_from_errno(void)
{
	int error = class_of(errno);

	return error_set(error, "%m");
}

int error_from_weft(int64_t result)
{
	if (result >= 0)
		return MPI_SUCCESS;
	return error_set(class_of((int)-result), "%s", weft_explain((int)result));
}

const char *error_text(void)
{
	return cause;
}

void error_save(int error, struct saved_error *saved_error)
{
	saved_error->error = error;
	if (error)
		memcpy(saved_error->text, cause, sizeof(cause));
}

int error_restore(const struct saved_error *saved_error)
{
	return saved_error->error ? error_set(saved_error->error, "%s", saved_error->text)
				  : MPI_SUCCESS;
}

int error_code(int error)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static int codes[CODES_MAX];
	static size_t turn;
	char text[MPI_MAX_ERROR_STRING], kept[MPI_MAX_ERROR_STRING];
	int finalized;

	if (error != MPI_ERR_IO || PMPI_Finalized(&finalized) || finalized)
		return error;
	snprintf(text, sizeof(text), "MPI_ERR_IO: weft: %.*s", (int)sizeof(text) - 32, cause);

	pthread_mutex_lock(&mutex);
	int *code = &codes[turn++ % CODES_MAX];
	/* MPICH 4.0 takes the string, and then gives another. */
	if ((*code || !PMPI_Add_error_code(MPI_ERR_IO, code)) &&
	    !PMPI_Add_error_string(*code, text) && !PMPI_Error_string(*code, kept, &(int){0}) &&
	    strcmp(kept, text) == 0)
		error = *code;
	pthread_mutex_unlock(&mutex);
	return error;
}
