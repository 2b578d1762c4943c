/* Running an MPI program on this host. */
#include "tools/launch/mpirun.h"

#include "common/base/failure.h"
#include "common/process/process.h"
#include "tools/launch/launcher_choice.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define END_TIMEOUT_MS 2000

static int run(const struct launcher *launcher, const struct launcher_job *job, uint32_t timeout_ms,
	       char complaint[LAUNCHER_COMPLAINT_MAX])
{
	off_t offset = lseek(job->error_fd, 0, SEEK_END);
	pid_t pid = launcher_start(launcher, job);
	char how[EXIT_TEXT_MAX];
	int status;

	complaint[0] = '\0';
	if (pid < 0)
		return pid;
	if (!process_wait(pid, timeout_ms, &status)) {
		launcher_end(pid, END_TIMEOUT_MS);
		return failure(-ETIMEDOUT, "%s has not ended under %s within %u ms",
			       job->command[0], launcher->program, timeout_ms);
	}
	if (status == 0)
		return 0;
	launcher_complaint(job->error_fd, offset, complaint);
	return failure(-EIO, "%s, running %s, %s%s%s", launcher->program, job->command[0],
		       process_exit_text(status, how), complaint[0] ? ": " : "", complaint);
}

int mpirun_here(uint32_t ranks, const char *const *command, int output_fd, uint32_t timeout_ms)
{
	char host[ADDRESS_HOST_MAX], complaint[LAUNCHER_COMPLAINT_MAX];
	struct launcher_job job = {command, this_host(host), ranks, NULL, output_fd};
	struct launcher launcher;
	int error = launcher_choose(&launcher, &(struct launcher_wish){0}, NULL), failures = 0;

	if (error)
		return error;
	job.error_fd = memfd_create("errors", MFD_CLOEXEC);
	if (job.error_fd < 0)
		return failure(-errno, "cannot keep the output of mpirun: %m");
	setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
	do
		error = run(&launcher, &job, timeout_ms, complaint);
	while (error && launcher_deserves_try(++failures, complaint));
	close(job.error_fd);
	return error;
}
