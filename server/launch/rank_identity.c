/* What each launcher tells the processes that it starts. */
#include "server/launch/rank_identity.h"

#include "common/base/failure.h"
#include "common/base/size.h"

#include <limits.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define JOB_TEXT_MAX 1024
#define PMI_TIMEOUT_MS 60000

/* The first whose sign is set applies. An mpirun within a Slurm job passes on Slurm's variables,
 * and srun may set PMI's. A batch script has SLURM_PROCID too, but is no step. */
static const struct convention {
	const char *sign, *rank, *size;
	const char *local_size; /* ranks on this host; a number that others may follow */
	const char *job[2];     /* together they name the launch; with none, PMI is asked */
} conventions[] = {
	{"OMPI_COMM_WORLD_SIZE",
	 "OMPI_COMM_WORLD_RANK",
	 "OMPI_COMM_WORLD_SIZE",
	 "OMPI_COMM_WORLD_LOCAL_SIZE",
	 {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
	{"MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
	{"SLURM_STEP_NUM_TASKS",
	 "SLURM_PROCID",
	 "SLURM_STEP_NUM_TASKS",
	 "SLURM_STEP_TASKS_PER_NODE",
	 {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
	{"PMI_SIZE", "PMI_RANK", "PMI_SIZE", "PMI_LOCAL_SIZE"},
};

static const char *text_of(const char *variable)
{
	const char *text = getenv(variable);

	return text ? text : "";
}

static int read_number(const char *variable, uint32_t least, uint32_t most, uint32_t *number)
{
	int error = count_parse(text_of(variable), least, most, number);

	return error ? failure(error, "the launcher's %s: %s", variable, failure_text(error)) : 0;
}

/* One exchange in version 1 of PMI's protocol, which is a line each way. */
static bool ask_pmi(int fd, const char *request, char reply[JOB_TEXT_MAX])
{
	if (send(fd, request, strlen(request), MSG_NOSIGNAL) < 0)
		return false;
	for (size_t used = 0; used < JOB_TEXT_MAX; used++) {
		if (poll(&(struct pollfd){fd, POLLIN}, 1, PMI_TIMEOUT_MS) <= 0 ||
		    read(fd, &reply[used], 1) != 1)
			return false;
		if (reply[used] == '\n') {
			reply[used] = '\0';
			return true;
		}
	}
	return false;
}

/* Hydra names its launch in no variable. */
static int ask_pmi_for_job(char job[JOB_TEXT_MAX])
{
	char reply[JOB_TEXT_MAX];
	uint32_t fd;
	int error = read_number("PMI_FD", 0, INT_MAX, &fd);

	if (error)
		return error;
	if (!ask_pmi((int)fd, "cmd=init pmi_version=1 pmi_subversion=1\n", reply) ||
	    !ask_pmi((int)fd, "cmd=get_my_kvsname\n", job) || !strstr(job, "kvsname=") ||
	    !ask_pmi((int)fd, "cmd=finalize\n", reply))
		return failure(-EPROTO, "the launcher does not give the job's name on PMI_FD; "
					"start the store with 'weft up'");
	close((int)fd);
	return 0;
}

static int read_convention(const struct convention *convention, struct rank_identity *identity,
			   char job[JOB_TEXT_MAX])
{
	int error = read_number(convention->size, 1, RANKS_MAX, &identity->size);

	if (!error)
		error = read_number(convention->rank, 0, identity->size - 1, &identity->rank);
	if (error)
		return error;
	identity->has_launcher = true;
	identity->is_local = strtoul(text_of(convention->local_size), NULL, 10) == identity->size;
	if (identity->size == 1)
		return 0;
	if (!convention->job[0])
		return ask_pmi_for_job(job);
	snprintf(job, JOB_TEXT_MAX, "%s %s", text_of(convention->job[0]),
		 text_of(convention->job[1]));
	return 0;
}

int rank_identity_find(struct rank_identity *identity)
{
	const struct convention *convention = conventions,
				*end = convention + ARRAY_LENGTH(conventions);
	uint8_t hash[sizeof(identity->name) / 2];
	char job[JOB_TEXT_MAX] = "";

	*identity = (struct rank_identity){.size = 1, .is_local = true};
	while (convention < end && !getenv(convention->sign))
		convention++;
	int error = convention < end ? read_convention(convention, identity, job) : 0;
	if (identity->size == 1)
		randombytes_buf(hash, sizeof(hash));
	else
		crypto_generichash(hash, sizeof(hash), (const uint8_t *)job, strlen(job), NULL, 0);
	sodium_bin2hex(identity->name, sizeof(identity->name), hash, sizeof(hash));
	return error;
}
