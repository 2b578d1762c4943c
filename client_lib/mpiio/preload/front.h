/* What the preloaded library and a front offer each other. It names no type of MPI's, since that
 * library serves every ABI. */
#pragma once

#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))

/* A front exports front_NAME() for each MPI_NAME() that it takes over, with counts as MPI_Count. It
 * gets MPI_File_open and MPI_File_delete for every name, and the calls on requests while it has
 * one. It gets the other calls for the handles that this says are its own. */
#define FRONT_PREFIX "front_"
EXPORTED bool front_has_file(const void *handle);

/* The preloaded library's: the MPI library's own function of this name, such as "PMPI_Wait". */
EXPORTED void *weft_preload_find(const char *name);

/* Likewise: how many requests the front has. */
EXPORTED extern _Atomic unsigned weft_preload_request_count;
