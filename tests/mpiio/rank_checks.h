/* What the test programs with several cases share. Usage: PROGRAM CASE FILE, with a new FILE. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(*(array))))
#define CREATE (MPI_MODE_CREATE | MPI_MODE_RDWR)
#define BEYOND_ANY_DISK ((MPI_Offset)1 << 62) /* a write there fails with MPI_ERR_ARG */

#define CHECK(condition) check(condition, #condition, __LINE__)
#define FAILS(call, expected) CHECK(class_of(call) == (expected))
#define OK(call) FAILS(call, MPI_SUCCESS)
#define CASE(name)          \
	{                   \
#name, name \
	}

struct test_case {
	const char *name;
	void (*run)(const char *path);
};

/* What the handler of listen_to() has been told. */
static struct {
	int count;
	int class;
	MPI_File file;
} heard;

static inline void check(bool holds, const char *text, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d: %s\n", line, text);
	_exit(1);
}

static inline int class_of(int code)
{
	MPI_Error_class(code, &code);
	return code;
}

static inline MPI_Count bytes_of(const MPI_Status *status)
{
	MPI_Count bytes;

	MPI_Get_elements_x(status, MPI_BYTE, &bytes);
	return bytes;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type */
static inline void hear(MPI_File *file, int *code, ...)
{
	heard.count++;
	heard.class = class_of(*code);
	heard.file = *file;
}

static inline void listen_to(MPI_File file)
{
	MPI_Errhandler handler;

	OK(MPI_File_create_errhandler(hear, &handler));
	OK(MPI_File_set_errhandler(file, handler));
	OK(MPI_Errhandler_free(&handler));
}

/* Whether the handler was called just once since this was last asked, and with this class. */
static inline bool heard_once(int class)
{
	bool did = heard.count == 1 && heard.class == class;

	heard.count = 0;
	return did;
}

static inline MPI_File open_file(const char *path, int amode)
{
	MPI_File file;

	OK(MPI_File_open(MPI_COMM_WORLD, path, amode, MPI_INFO_NULL, &file));
	return file;
}

static inline int run_case(const struct test_case *cases, int count, int argc, char **argv)
{
	CHECK(argc == 3);
	for (int i = 0; i < count; i++) {
		if (strcmp(cases[i].name, argv[1]) != 0)
			continue;
		MPI_Init_thread(NULL, NULL,
				strstr(argv[1], "threads") ? MPI_THREAD_MULTIPLE
							   : MPI_THREAD_SINGLE,
				&(int){0});
		cases[i].run(argv[2]);
		return MPI_Finalize();
	}
	return 2;
}
