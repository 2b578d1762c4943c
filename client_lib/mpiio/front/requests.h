/* Generalized requests for the engine's jobs. MPI cannot complete one from a background thread, and
 * would give its error to a communicator's handler. So the front sees to both, in the program's own
 * waits and tests. Safe on any thread that may call MPI. */
#pragma once

#include "front/handles.h"

struct request;

/* Returns a code. */
int request_start(MPI_File file, const struct access *access, MPI_Request *handle);

/* NULL if it is not a job's. */
struct request *request_find(MPI_Request handle);

/* Tells MPI that it is complete, if its job is over, or with `wait` once that is. */
void request_advance(struct request *request, bool wait);

/* For one that MPI has just reported and freed. Returns its code, which it has given to the file's
 * error handler if `raises`. */
int request_end(struct request *request, bool raises);

/* As MPI_Request_free. A failure then goes to the file's next sync or close. */
int request_free(struct request *request, MPI_Request *handle);

/* The error of a request that outlives its file goes to the default handler for files. */
void requests_forget_file(MPI_File file);
