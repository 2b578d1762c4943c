/* A scheduler names the job in the environment of all that it starts, and /proc shows that. */
#include "common/process/job.h"

#include "common/base/clock.h"
#include "common/base/files.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXCLUDED "WEFT_SERVICE"

static const struct scheduler {
	const char *sign, *job_id; /* variables that are set in its jobs */
} schedulers[] = {
	{"SLURM_JOB_ID", "SLURM_JOB_ID"}, {"PBS_JOBID", "PBS_JOBID"},
	{"LSB_JOBID", "LSB_JOBID"},       {"SGE_TASK_ID", "JOB_ID"},
	{"FLUX_JOB_ID", "FLUX_JOB_ID"},
};

static const char *job_variable(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(schedulers); i++) {
		if (getenv(schedulers[i].sign) && getenv(schedulers[i].job_id))
			return schedulers[i].job_id;
	}
	return NULL;
}

bool job_is_here(void)
{
	return job_variable() != NULL;
}

void job_exclude_children(void)
{
	setenv(EXCLUDED, "1", 1);
}

/* These two may have been started by hand. */
static bool is_service(long pid)
{
	char path[64], name[32];

	snprintf(path, sizeof(path), "/proc/%ld/comm", pid);
	return file_read(path, name, sizeof(name)) > 0 &&
	       (strcmp(name, "weftd\n") == 0 || strcmp(name, "mount.weft\n") == 0);
}

static bool is_in_job(long pid, const char *job_entry)
{
	char path[64], *entry = NULL;
	size_t capacity = 0;
	bool is_named = false, is_excluded = false;

	snprintf(path, sizeof(path), "/proc/%ld/environ", pid);
	FILE *environment = fopen(path, "re");
	if (!environment)
		return false;
	while (getdelim(&entry, &capacity, '\0', environment) > 0) {
		is_named |= strcmp(entry, job_entry) == 0;
		is_excluded |= strcmp(entry, EXCLUDED "=1") == 0;
	}
	free(entry);
	fclose(environment);
	return is_named && !is_excluded && !is_service(pid);
}

/* Returns 0 if there is none. */
static long find_process(const char *job_entry)
{
	DIR *processes = opendir("/proc");
	long found = 0;

	for (const struct dirent *entry; processes && !found && (entry = readdir(processes));) {
		long pid = strtol(entry->d_name, NULL, 10);

		if (pid > 0 && is_in_job(pid, job_entry))
			found = pid;
	}
	if (processes)
		closedir(processes);
	return found;
}

/* A process that forks and exits during a pass can be missed, so it takes two to find none. */
bool job_goes_on(uint64_t last_use_ms)
{
	static long last_found;
	const char *variable = job_variable();
	char job_entry[NAME_MAX];

	if (!variable)
		return clock_ms() < last_use_ms + JOB_QUIET_MS;
	snprintf(job_entry, sizeof(job_entry), "%s=%s", variable, getenv(variable));
	if (last_found && is_in_job(last_found, job_entry))
		return true;
	last_found = find_process(job_entry);
	if (!last_found)
		last_found = find_process(job_entry);
	return last_found != 0;
}
