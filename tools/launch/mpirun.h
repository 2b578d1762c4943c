/* Running Open MPI's launcher. Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "layout/base.h"

#include <limits.h>
#include <sys/types.h>

#define MPIRUN_WORDS_MAX 64
#define MPIRUN_COMPLAINT_MAX 400

struct mpirun {
	char program[PATH_MAX];
	const char *words[MPIRUN_WORDS_MAX];
	size_t count;
};

/* Finds mpirun and begins its command line. MPI's own traffic uses interface, if it exists. */
MUST_CHECK int mpirun_init(struct mpirun *mpirun, const char *interface);

/* Adds words up to a NULL. They must outlive the struct. */
__attribute__((sentinel)) void mpirun_add(struct mpirun *mpirun, ...);

/* Starts it in a session of its own, and returns its process id. */
MUST_CHECK pid_t mpirun_start(const struct mpirun *mpirun, int output_fd, int error_fd);

/* Ends an mpirun that has not been reaped, with all that it started. */
void mpirun_end(pid_t pid, uint32_t timeout_ms);

/* Sums up, in one line, what mpirun wrote to a file from offset on. Returns complaint. */
const char *mpirun_complaint(int fd, off_t offset, char complaint[MPIRUN_COMPLAINT_MAX]);

/* Whether to run mpirun after it has failed this many times, last with this complaint. */
bool mpirun_deserves_try(int failures, const char *complaint);
