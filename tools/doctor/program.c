/* A program's output and errors go to one file in memory. */
#include "tools/doctor/program.h"

#include "common/base/failure.h"
#include "common/process/process.h"
#include "tools/launch/launcher_choice.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define END_TIMEOUT_MS 8000 /* enough for `weft up` to call its start off */

/* Closes the output. */
static int await(pid_t pid, const char *name, int output, char said[LAUNCHER_COMPLAINT_MAX])
{
	char how[EXIT_TEXT_MAX] = "did not end in time";
	int status = -1;

	if (pid > 0 && process_wait(pid, PROGRAM_TIMEOUT_MS, &status))
		process_exit_text(status, how);
	else if (pid > 0)
		launcher_end(pid, END_TIMEOUT_MS);
	launcher_complaint(output, 0, said);
	close(output);
	if (pid < 0)
		return pid;
	return status == 0 ? 0 : failure(-ENOEXEC, "%s %s: %s", name, how, said);
}

int program_run(const char *const *argv)
{
	char said[LAUNCHER_COMPLAINT_MAX];
	int output = memfd_create("output", MFD_CLOEXEC);
	const struct spawn spawn = {argv, output, output, .own_session = true};

	return output < 0 ? -errno : await(process_spawn(&spawn), argv[0], output, said);
}

int program_run_ranks(const char *const *argv, uint32_t ranks, char said[LAUNCHER_COMPLAINT_MAX])
{
	char host[ADDRESS_HOST_MAX];
	struct launcher launcher;
	int error = launcher_choose(&launcher, &(struct launcher_wish){0}, NULL);

	if (error)
		return error;
	setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);

	int output = memfd_create("output", MFD_CLOEXEC);
	const struct launcher_job job = {argv, this_host(host), ranks, NULL, output, output};

	return output < 0 ? -errno
			  : await(launcher_start(&launcher, &job), launcher.program, output, said);
}
