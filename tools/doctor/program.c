/* Running a program to its end. */
#include "tools/doctor/program.h"

#include "common/base/failure.h"
#include "common/process/process.h"
#include "tools/launch/launcher.h"

#include <sys/mman.h>
#include <unistd.h>

int program_run(const char *const *argv)
{
	char how[EXIT_TEXT_MAX], line[LAUNCHER_COMPLAINT_MAX];
	int fd = memfd_create("output", MFD_CLOEXEC), status, error = 0;

	if (fd < 0)
		return failure(-errno, "cannot keep the output of %s: %m", argv[0]);

	pid_t pid = process_spawn(&(struct spawn){
		.argv = argv, .output_fd = fd, .error_fd = fd, .own_session = true});
	bool has_ended = pid > 0 && process_wait(pid, PROGRAM_TIMEOUT_MS, &status);

	launcher_complaint(fd, 0, line);
	close(fd);
	if (pid < 0)
		return pid;
	if (!has_ended) {
		process_kill_session(pid);
		error = failure(-ETIMEDOUT, "%s has not ended within %d s", argv[0],
				PROGRAM_TIMEOUT_MS / 1000);
	} else if (status != 0) {
		error = failure(-ENOEXEC, "%s %s: %s", argv[0], process_exit_text(status, how),
				line);
	}
	return error;
}
