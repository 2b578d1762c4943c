/* Running a program through mpirun, srun or ssh. Functions return 0 or a negative errno with a
 * failure(). */
#pragma once

#include "tools/launch/launcher_kinds.h"

#include <limits.h>
#include <sys/types.h>

#define LAUNCHER_ARGUMENTS_MAX 512
#define LAUNCHER_COMMAND_WORDS_MAX 64
#define LAUNCHER_COMPLAINT_MAX 400

/* From launcher_choose(). */
struct launcher {
	const struct launcher_kind *kind;
	char program[PATH_MAX];
	char arguments[LAUNCHER_ARGUMENTS_MAX]; /* its first ones, with blanks between */
};

struct launcher_job {
	const char *const *command; /* a program's path and its arguments, up to a NULL */
	const char *host;           /* or NULL for one process on each host of the allocation */
	uint32_t ranks;             /* on that host; 0 means 1, and ssh runs no more */
	const char *interface;      /* for the launcher's own traffic, if it exists here; or NULL */
	int output_fd, error_fd;    /* 0 means none */
};

/* Starts the launcher in a session of its own, and returns its process id. */
MUST_CHECK pid_t launcher_start(const struct launcher *launcher, const struct launcher_job *job);

/* Ends a launcher that has not been reaped, with all that is in its session. */
void launcher_end(pid_t pid, uint32_t timeout_ms);

/* Sums up, in one line, what a launcher wrote to a file from offset on. Returns complaint. */
const char *launcher_complaint(int fd, off_t offset, char complaint[LAUNCHER_COMPLAINT_MAX]);

/* Whether to start again a launcher that has failed this many times, last with this complaint. */
bool launcher_deserves_try(int failures, const char *complaint);
