/* What each launcher is called, how it is recognised, and which flags it takes. */
#pragma once

#include "layout/base.h"

#define LAUNCHER_FLAGS_MAX 12

/* Lists end at a NULL. */
struct launcher_kind {
	const char *name;     /* of its program, and for --launcher */
	const char *remedy;   /* for when that is not in PATH */
	const char *marks[3]; /* what --version prints has one of these; with none, it is not run */

	const char *flags[LAUNCHER_FLAGS_MAX];
	const char *root_flag;
	const char *one_host[4];  /* the host's name follows these */
	const char *each_host[3]; /* for a process on each host that it knows; none if it can't */
	const char *login_parameter; /* has further words for ssh, if USER@HOST is refused */

	/* The interface for its own traffic follows the flag, or each MCA parameter after the flag.
	 */
	const char *interface_flag, *interface_parameters[3];
	const char *parameter_prefix; /* of the variables that set such parameters */

	uint32_t hold_seconds; /* for which it may hold a command back, though the host is well */
	bool refuses_loopback; /* as its interface, if the host has another */
	bool is_dispensable;   /* what it has started goes on without it */
	bool runs_steps;       /* it works only within a Slurm job */
	bool runs_shell;       /* it takes one line for a shell, and is not needed for this host */
};

/* Ends with a zeroed one. Of those with one name, the first whose mark is found applies. */
extern const struct launcher_kind launcher_kinds[];
