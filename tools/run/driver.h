/* The environment in which MPI programs find Weft's MPI-IO driver. */
#pragma once

#include "layout/base.h"

#define DRIVER_VARIABLES_MAX 8

enum driver_form {
	DRIVER_PRELOADED, /* for any MPI */
	DRIVER_COMPONENT, /* for Open MPI 4.1, which loads it by itself */
};

/* Changes this process's environment, unless it is so already, and gives the names of the variables
 * that matter, ending with NULL. Returns 0 or a negative errno with a failure(). */
MUST_CHECK int driver_enable(enum driver_form form, const char *names[DRIVER_VARIABLES_MAX]);

/* A fork agent on the command line of Open MPI 4's mpirun would replace the one that
 * driver_enable() has set. Puts that in front of it, in memory that is never freed. */
MUST_CHECK int driver_join_agents(char **command);

/* Whether the environment chooses Open MPI's io components in a way that leaves the driver out. */
bool driver_is_excluded(void);
