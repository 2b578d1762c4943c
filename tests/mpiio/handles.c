/* What belongs to a file's handle: its conversion, group, mode, error handler and lifetime. */
#include "rank_checks.h"

#include <limits.h>
#include <pthread.h>

#define THREADS 4

static void conversion_group_and_mode(const char *path)
{
	int amode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_UNIQUE_OPEN, rank, found;
	MPI_Group expected, group;
	MPI_Comm reversed;
	MPI_File file, other = open_file(path, CREATE);

	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
	MPI_Comm_group(reversed, &expected);
	OK(MPI_File_open(reversed, path, amode, MPI_INFO_NULL, &file));
	MPI_Comm_free(&reversed);

	MPI_Fint number = MPI_File_c2f(file);

	CHECK(number != MPI_File_c2f(other) && number != MPI_File_c2f(MPI_FILE_NULL));
	CHECK(MPI_File_f2c(number) == file && MPI_File_f2c(MPI_File_c2f(other)) == other);
	for (int turn = 0; turn < 3; turn++) {
		OK(MPI_File_get_group(MPI_File_f2c(number), &group));
		MPI_Group_compare(group, expected, &found);
		CHECK(found == MPI_IDENT);
		MPI_Group_free(&group);
	}
	MPI_Group_free(&expected);
	OK(MPI_File_get_amode(MPI_File_f2c(number), &found));
	CHECK(found == amode);
	OK(MPI_File_write_ordered(MPI_File_f2c(number), &"01"[rank], 1, MPI_BYTE,
				  MPI_STATUS_IGNORE));
	OK(MPI_File_close(&file));
	OK(MPI_File_close(&other));
	CHECK(file == MPI_FILE_NULL);
}

static void handler_of_a_file(const char *path)
{
	MPI_File file = open_file(path, CREATE), other = open_file(path, CREATE);
	MPI_Errhandler handler;

	OK(MPI_File_get_errhandler(file, &handler));
	CHECK(handler == MPI_ERRORS_RETURN);
	listen_to(file);
	FAILS(MPI_File_seek(other, -1, MPI_SEEK_SET), MPI_ERR_ARG);
	FAILS(MPI_File_seek(file, -1, MPI_SEEK_SET), MPI_ERR_ARG);
	CHECK(heard_once(MPI_ERR_ARG) && heard.file == file);
	OK(MPI_File_call_errhandler(file, MPI_ERR_QUOTA));
	CHECK(heard_once(MPI_ERR_QUOTA));
	OK(MPI_File_close(&file));
	OK(MPI_File_close(&other));
}

static void default_handler(const char *path)
{
	MPI_File file;

	listen_to(MPI_FILE_NULL);
	for (int turn = 0; turn < 4; turn++) {
		FAILS(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDWR, MPI_INFO_NULL, &file),
		      MPI_ERR_NO_SUCH_FILE);
		CHECK(heard_once(MPI_ERR_NO_SUCH_FILE) && file == MPI_FILE_NULL);
#ifndef OPEN_MPI
		CHECK(heard.file == MPI_FILE_NULL);
#endif
		FAILS(MPI_File_delete(path, MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
		CHECK(heard_once(MPI_ERR_NO_SUCH_FILE));

		file = open_file(path, CREATE | MPI_MODE_DELETE_ON_CLOSE);
		FAILS(MPI_File_set_size(file, -1), MPI_ERR_ARG);
		CHECK(heard_once(MPI_ERR_ARG) && heard.file == file);
		OK(MPI_File_close(&file));
	}
}

static void missing_results(const char *path)
{
	MPI_File file = open_file(path, CREATE);
	MPI_Datatype type;

	listen_to(file);

	const int codes[] = {
		MPI_File_get_size(file, NULL),
		MPI_File_get_group(file, NULL),
		MPI_File_get_amode(file, NULL),
		MPI_File_get_info(file, NULL),
		MPI_File_get_atomicity(file, NULL),
		MPI_File_get_view(file, &(MPI_Offset){0}, &type, &type, NULL),
		MPI_File_get_byte_offset(file, 0, NULL),
		MPI_File_get_type_extent(file, MPI_INT, NULL),
		MPI_File_get_position(file, NULL),
		MPI_File_get_position_shared(file, NULL),
		MPI_File_iwrite(file, "x", 1, MPI_BYTE, NULL),
	};

	for (int i = 0; i < COUNT_OF(codes); i++)
		FAILS(codes[i], MPI_ERR_ARG);
	CHECK(heard.count == COUNT_OF(codes));
	OK(MPI_File_close(&file));
}

/* Each of the fatal cases ends well only if its error does not end it. */

static void fatal_open(const char *path)
{
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &(MPI_File){0});
}

static void fatal_delete(const char *path)
{
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	MPI_File_delete(path, MPI_INFO_NULL);
}

static void fatal_wait(const char *path)
{
	MPI_File file = open_file(path, CREATE);
	MPI_Request request;

	MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
	MPI_File_iwrite_at(file, BEYOND_ANY_DISK, "x", 1, MPI_BYTE, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
}

static int write_and_close(MPI_Comm comm, int key, void *file, void *context)
{
	(void)comm, (void)key, (void)context;
	OK(MPI_File_write_ordered(*(MPI_File *)file, "z", 1, MPI_BYTE, MPI_STATUS_IGNORE));
	OK(MPI_File_close(file));
	return MPI_SUCCESS;
}

/* As HDF5 does, with an attribute that is older than any file. */
static void closed_inside_finalize(const char *path)
{
	static MPI_File file;
	int keyval;

	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, write_and_close, &keyval, NULL);
	MPI_Comm_set_attr(MPI_COMM_SELF, keyval, &file);
	file = open_file(path, CREATE);
	OK(MPI_File_write_ordered(file, "a", 1, MPI_BYTE, MPI_STATUS_IGNORE));
}

static void left_open(const char *path)
{
	MPI_File file = open_file(path, CREATE);
	MPI_Datatype pair;
	char other[PATH_MAX];

	snprintf(other, sizeof(other), "%s.gone", path);
	open_file(other, CREATE | MPI_MODE_DELETE_ON_CLOSE);
	MPI_Type_contiguous(2, MPI_BYTE, &pair);
	MPI_Type_commit(&pair);
	OK(MPI_File_set_view(file, 0, pair, pair, "native", MPI_INFO_NULL));
	OK(MPI_File_write_ordered_begin(file, "ab", 1, pair));
	MPI_Type_free(&pair);
}

struct opener {
	pthread_t thread;
	MPI_Comm comm;
	const char *path;
};

static void *open_often(void *context)
{
	const struct opener *opener = context;
	MPI_File file;

	for (int turn = 0; turn < 25; turn++) {
		OK(MPI_File_open(opener->comm, opener->path, CREATE, MPI_INFO_NULL, &file));
		OK(MPI_File_close(&file));
	}
	return NULL;
}

/* Duplicating a communicator is for one thread at a time, so each open must not do it to this one.
 */
static int allow_one_copy(MPI_Comm comm, int key, void *context, void *value, void *copy, int *flag)
{
	static _Atomic int copies;

	(void)comm, (void)key, (void)context, (void)value, (void)copy;
	*flag = false;
	CHECK(++copies == 1);
	return MPI_SUCCESS;
}

static void threads_open_at_once(const char *path)
{
	struct opener openers[THREADS];
	int keyval;

	MPI_Comm_create_keyval(allow_one_copy, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
	MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
	for (int i = 0; i < THREADS; i++) {
		openers[i].path = path;
		MPI_Comm_dup(MPI_COMM_WORLD, &openers[i].comm);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_create(&openers[i].thread, NULL, open_often, &openers[i]);
	for (int i = 0; i < THREADS; i++)
		pthread_join(openers[i].thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(conversion_group_and_mode),
		CASE(handler_of_a_file),
		CASE(default_handler),
		CASE(missing_results),
		CASE(fatal_open),
		CASE(fatal_delete),
		CASE(fatal_wait),
		CASE(closed_inside_finalize),
		CASE(left_open),
		CASE(threads_open_at_once),
	};

	return run_case(cases, COUNT_OF(cases), argc, argv);
}
