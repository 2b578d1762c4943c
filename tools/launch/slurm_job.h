/* The Slurm job that this process is in, and the names of its nodes, which need not be their host
 * names. Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "tools/launch/hosts.h"

/* Empty outside a job. */
const char *slurm_job_id(void);

/* Fills an empty list with the job's nodes; or leaves it empty if the environment names none.
 * -ENOENT means that there is no scontrol. */
MUST_CHECK int slurm_job_list_nodes(struct hosts *nodes);

/* Finds the name that srun takes for a host, which must be one of the job's. */
MUST_CHECK int slurm_job_find_node(const char *host, char node[HOST_NAME_BYTES_MAX]);

/* This process's environment, less the variables by which srun would shape a step for the job's own
 * program. The caller frees the list, and not its strings. NULL if there is no memory. */
const char **slurm_job_step_environment(void);
