/* Pointing Open MPI to Weft's MPI-IO driver. */
#pragma once

#include "layout/base.h"

#include <limits.h>

#define DRIVER_FILE "mca_io_weft.so"
#define DRIVER_PATH_VARIABLE "OMPI_MCA_mca_base_component_path"

/* Finds the folder that holds the driver. Returns 0 or a negative errno with a failure(). */
MUST_CHECK int driver_find(char folder[PATH_MAX]);

/* Puts that folder in this process's environment. Returns likewise. */
MUST_CHECK int driver_enable(void);

/* Whether the environment chooses I/O components in a way that leaves the driver out. */
bool driver_is_excluded(void);
