/* A profiler that prints the calls that it sees. It calls the PMPI names, or with -DBOTH_NAMES
 * does as Darshan does: defines those too, and asks the loader for the next of each. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef BOTH_NAMES
#define NEXT(name) ((typeof(PMPI_##name) *)dlsym(RTLD_NEXT, "PMPI_" #name))
#define ALIAS(name) typeof(MPI_##name) PMPI_##name __attribute__((alias("MPI_" #name)));
#else
#define NEXT(name) PMPI_##name
#define ALIAS(name)
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
#define WRAP(name, parameters, arguments)               \
	int MPI_##name parameters                       \
	{                                               \
		fputs("profiler: " #name "\n", stderr); \
		return NEXT(name) arguments;            \
	}                                               \
	ALIAS(name)
/* NOLINTEND(bugprone-macro-parentheses) */

WRAP(File_open, (MPI_Comm comm, const char *name, int amode, MPI_Info info, MPI_File *file),
     (comm, name, amode, info, file))
WRAP(File_write_all,
     (MPI_File file, const void *buffer, int count, MPI_Datatype type, MPI_Status *status),
     (file, buffer, count, type, status))
WRAP(File_close, (MPI_File * file), (file))
