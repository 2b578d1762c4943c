/* The Slurm job that this process is in. scontrol expands and translates names from the site's
 * configuration alone, so a lost node or a busy controller does not hold it up. */
#include "tools/launch/slurm_job.h"

#include "common/base/failure.h"
#include "common/process/process.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCONTROL_TIMEOUT_MS 60000
#define NODES_VARIABLE "SLURM_JOB_NODELIST"

/* How their names begin. */
static const char *const step_variables[] = {
	"SLURM_ARBITRARY", "SLURM_BCAST",   "SLURM_CPU",     "SLURM_DEBUG",     "SLURM_DIST",
	"SLURM_EX",        "SLURM_GPU",     "SLURM_GRES",    "SLURM_HINT",      "SLURM_HOSTFILE",
	"SLURM_IMMEDIATE", "SLURM_LABELIO", "SLURM_MEM",     "SLURM_NPROCS",    "SLURM_NTASKS",
	"SLURM_SIGNAL",    "SLURM_STD",     "SLURM_THREADS", "SLURM_TIMELIMIT", "SLURM_TRES",
	"SRUN_",
};

const char *slurm_job_id(void)
{
	const char *id = getenv("SLURM_JOB_ID");

	return id ? id : "";
}

/* Fills the list with the names that `scontrol show WHAT OPERAND` prints, if any. */
static int show(const char *what, const char *operand, struct hosts *names)
{
	static char text[(HOSTS_MAX + 1) * HOST_NAME_BYTES_MAX];
	char program[PATH_MAX];

	names->count = 0;
	if (!program_find("scontrol", program))
		return failure(-ENOENT,
			       "scontrol is not in PATH; name the job's nodes with --hosts");
	const char *const argv[] = {program, "show", what, operand, NULL};
	int error = program_output(argv, SCONTROL_TIMEOUT_MS, text, sizeof(text));
	return error || !text[0] ? error : hosts_parse(names, text, "scontrol's list of nodes");
}

int slurm_job_list_nodes(struct hosts *nodes)
{
	const char *list = getenv(NODES_VARIABLE);

	return slurm_job_id()[0] && list && list[0] ? show("hostnames", list, nodes) : 0;
}

/* The list is empty if it cannot be had. */
static const struct hosts *known_nodes(void)
{
	static struct hosts nodes;
	static bool is_listed;

	if (!is_listed && slurm_job_list_nodes(&nodes) != 0)
		nodes.count = 0;
	is_listed = true;
	return &nodes;
}

/* Tries name as a node's name, and then as a node's host name. */
static bool look_up(const char *name, char node[HOST_NAME_BYTES_MAX])
{
	static struct hosts aliases;
	const struct hosts *nodes = known_nodes();
	const char *found = hosts_find(nodes, name);

	if (!found && show("aliases", name, &aliases) == 0) {
		for (uint32_t i = 0; !found && i < aliases.count; i++)
			found = nodes->count ? hosts_find(nodes, aliases.names[i])
					     : aliases.names[i];
	}
	if (found)
		snprintf(node, HOST_NAME_BYTES_MAX, "%s", found);
	return found;
}

static bool names_another_user(const char *host)
{
	size_t bytes = host_user_bytes(host);
	const struct passwd *own = bytes ? getpwuid(getuid()) : NULL;

	return own && (strlen(own->pw_name) != bytes || memcmp(own->pw_name, host, bytes) != 0);
}

int slurm_job_find_node(const char *host, char node[HOST_NAME_BYTES_MAX])
{
	const char *name = host_without_user(host), *own = getenv("SLURMD_NODENAME");
	char short_name[HOST_NAME_BYTES_MAX];

	if (names_another_user(host))
		return failure(-EPERM, "srun cannot act as another user; use --launcher ssh");
	if (own && host_is_local(name))
		name = own;
	snprintf(short_name, sizeof(short_name), "%.*s", (int)strcspn(name, "."), name);
	if (look_up(name, node) || (strchr(name, '.') && look_up(short_name, node)))
		return 0;
	if (known_nodes()->count > 0)
		return failure(-ENXIO,
			       "not among the nodes of job %s (%.200s), which are all that srun "
			       "reaches; see --launcher",
			       slurm_job_id(), getenv(NODES_VARIABLE));
	snprintf(node, HOST_NAME_BYTES_MAX, "%s", name);
	return 0;
}

static bool shapes_steps(const char *variable)
{
	for (size_t i = 0; i < ARRAY_LENGTH(step_variables); i++) {
		if (strncmp(variable, step_variables[i], strlen(step_variables[i])) == 0)
			return true;
	}
	return false;
}

const char **slurm_job_step_environment(void)
{
	size_t count = 0;

	while (environ[count])
		count++;
	const char **list = calloc(count + 1, sizeof(*list)), **end = list;
	for (size_t i = 0; list && i < count; i++) {
		if (!shapes_steps(environ[i]))
			*end++ = environ[i];
	}
	return list;
}
