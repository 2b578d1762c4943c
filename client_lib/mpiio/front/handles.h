/* The program's handle on a Weft file is a real one of its MPI's, opened on an empty private file.
 * So error handlers and the conversion of handles work as ever. Safe on any thread. */
#pragma once

#include "engine/engine.h"
#include "layout/containers/hash.h"
#include "preload/front.h"

/* MPI's own function, where the preloaded library would send the call back here. */
#define REAL(name)                                               \
	({                                                       \
		static void *_Atomic real;                       \
		if (!real)                                       \
			real = weft_preload_find("PMPI_" #name); \
		(typeof(PMPI_##name) *)real;                     \
	})

struct open_file {
	MPI_File handle;
	struct file *file;
	int amode;
	MPI_Group group;
	struct hash_link hashed;
	char name[];
};

/* Opens a handle that has MPI_FILE_NULL's error handler, and returns an error class. */
int handle_open_private(MPI_File *handle);
void handle_close_private(MPI_File *handle);

void handles_add(struct open_file *file);
void handles_remove(struct open_file *file);

/* The handle must be one of these. */
struct open_file *handles_find(MPI_File handle);

/* The one that was opened first, or NULL. */
struct open_file *handles_oldest(void);

/* Gives the code, if it is an error, to the handle's error handler, or for MPI_FILE_NULL to the
 * default one of files. Returns it. */
int handle_raise(MPI_File handle, int code);
