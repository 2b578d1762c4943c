/* What every file of the MPI-IO engine shares.
 *
 * The engine uses <weft.h> and public MPI calls, by their PMPI names so that profilers do not see
 * them. Its functions return MPI_SUCCESS or an MPI error class, with the cause in error_text(). */
#pragma once

#include <errno.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN, MAX */
#include <weft.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum direction {
	READ = 0,
	WRITE = 1,
};
