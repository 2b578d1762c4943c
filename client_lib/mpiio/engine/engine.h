/* The MPI-IO engine, as a front for one MPI library sees it. The functions mean what the MPI calls
 * of like names mean. They return MPI error classes, which the front passes through engine_return()
 * unless the contract says that they return a code. None invokes an error handler. */
#pragma once

#include "engine/hints.h"

struct file; /* one rank's part of an open file */
struct job;  /* a nonblocking transfer */

/* Ends a call on the file of this name: traces it, and returns the code for the program. */
int engine_return(const char *call, const char *name, int error);

/* Ends the background threads, once every file is closed. */
void engine_stop(void);

/* ---- Opening and closing (open.c) ---- */

/* Collective, with the same answer on every rank: whether any of them sees its name on Weft. */
bool engine_serves_file(MPI_Comm comm, const char *name);
/* A rank that has failed already gives its error, and then the open fails on all. */
int engine_open(MPI_Comm comm, const char *name, int amode, MPI_Info info, int own_error,
		struct file **file);

/* Frees the file whatever happens. Once MPI is finalized, it needs nothing of MPI's. */
int engine_close(struct file *file);

bool engine_serves_deletion(const char *name);
int engine_delete(const char *name);

/* ---- The file as a whole (control.c) ---- */

int engine_set_size(struct file *file, MPI_Offset size);
int engine_preallocate(struct file *file, MPI_Offset size);
int engine_get_size(struct file *file, MPI_Offset *size);
int engine_sync(struct file *file);
int engine_sync_alone(struct file *file); /* this rank's writes, with no wait for the others */
int engine_set_atomicity(struct file *file, bool atomic);
bool engine_get_atomicity(struct file *file);

void engine_set_hints(struct file *file, MPI_Info info);

/* Returns what hints_set() does. */
bool engine_set_hint(struct file *file, const char *key, const char *text);
struct hints engine_get_hints(struct file *file);

/* ---- Views (set_view.c, view.c) ---- */

int engine_set_view(struct file *file, MPI_Offset displacement, MPI_Datatype etype,
		    MPI_Datatype filetype, const char *datarep, MPI_Info info);
void engine_get_view(struct file *file, MPI_Offset *displacement, MPI_Datatype *etype,
		     MPI_Datatype *filetype, char *datarep);
int engine_get_byte_offset(struct file *file, MPI_Offset offset, MPI_Offset *file_offset);
int engine_get_type_extent(struct file *file, MPI_Datatype datatype, MPI_Aint *extent);

/* ---- File pointers (pointer.c) ---- */

int engine_seek(struct file *file, MPI_Offset offset, int whence);
int engine_get_position(struct file *file, MPI_Offset *offset);
int engine_seek_shared(struct file *file, MPI_Offset offset, int whence);
int engine_get_position_shared(struct file *file, MPI_Offset *offset);

/* ---- Reading and writing (access.c) ----
 * These trace themselves, and return codes. */

enum positioning {
	AT_OFFSET,
	AT_OWN_POINTER,
	AT_SHARED_POINTER, /* in the order of the ranks, if collective */
};

struct access {
	const char *call; /* a constant, such as "MPI_File_read" */
	enum direction direction;
	enum positioning positioning;
	bool collective;
	MPI_Offset offset;
	const void *buffer;
	MPI_Count count;
	MPI_Datatype datatype;
};

int engine_access(struct file *file, const struct access *access, MPI_Status *status);

/* The two halves of a split collective. */
int engine_begin(struct file *file, const struct access *access);
int engine_end(struct file *file, const char *call, MPI_Status *status);

/* When the transfer is over, notify is called on a thread that must not call MPI. After that,
 * engine_finish() gives the outcome and engine_free_job() ends it, even if the file is closed. */
int engine_start(struct file *file, const struct access *access, void (*notify)(void *context),
		 void *context, struct job **job);
int engine_finish(struct job *job, MPI_Status *status);
void engine_free_job(struct job *job);

/* Says that the program will not hear the outcome, so that a failure fails the next sync or close.
 * The file must be open. */
void engine_disown(struct job *job);
