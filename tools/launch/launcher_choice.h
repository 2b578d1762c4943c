/* Choosing a launcher, and the store's record of it. Functions return 0 or a negative errno with a
 * failure(). */
#pragma once

#include "common/store/store.h"
#include "tools/launch/launcher.h"

/* A row for a table of struct flag; and the check of its value (or NULL), which exits. */
// clang-format off
#define LAUNCHER_FLAG(value) \
	{"launcher", 0, "NAME", "reach the hosts with mpirun, srun or ssh", &(value)}
// clang-format on
void launcher_check_name(const char *name);

struct launcher_wish {
	const char *name;  /* or NULL for the one that the store was started with, or else mpirun */
	bool prefers_path; /* the program in PATH, over the one that the store was started with */
	bool prefers_job;  /* srun within a Slurm job, unless the store was started in that job */
};

/* The store may be NULL. With that and a zeroed wish, it finds the mpirun in PATH. */
MUST_CHECK int launcher_choose(struct launcher *launcher, const struct launcher_wish *wish,
			       const struct store *store);

/* The text of the store's record `launcher`, without its last newline, for the caller to free; or
 * NULL. */
char *launcher_record(const struct launcher *launcher);
