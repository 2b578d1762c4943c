/* weft doctor: tries what Weft needs of this host, and says how to mend what fails. */
#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/ring.h"
#include "common/process/command_line.h"
#include "common/process/mount_helper.h"
#include "common/process/mount_point.h"
#include "common/process/process.h"
#include "tools/doctor/program.h"
#include "tools/doctor/trial.h"
#include "tools/launch/store_hosts.h"
#include "tools/support/commands.h"
#include "tools/support/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define FINDING_MAX 512
#define OPEN_FILES_WANTED 4096
#define PROCESSES_WANTED 512

static int check_mpi(char finding[FINDING_MAX])
{
	static struct store_hosts store_hosts = {.timeout_ms = PROGRAM_TIMEOUT_MS};
	int error = store_hosts_choose(&store_hosts, NULL);

	if (!error)
		error = store_hosts_probe(&store_hosts);
	if (error)
		return error > 0 ? failure(-EHOSTDOWN, "%d of the hosts cannot run Weft", error)
				 : error;
	snprintf(finding, FINDING_MAX, "%.400s starts programs on %u host%s",
		 store_hosts.launcher.program, store_hosts.hosts.count,
		 plural(store_hosts.hosts.count));
	return 0;
}

static int check_fuse(char finding[FINDING_MAX])
{
	char helper[PATH_MAX];
	int error = mount_check_allowed();

	if (!error && geteuid() != 0 && mount_helper_find(helper) == 0)
		error = mount_helper_check_rights(helper);
	if (error)
		return failure(error, "%s. Until then use the library, weft: paths and weft cp",
			       failure_text(error));
	snprintf(finding, FINDING_MAX, "this user can mount");
	return 0;
}

static int check_io_uring(char finding[FINDING_MAX])
{
	int error = ring_check();

	if (error)
		return failure(error, "not used, so daemons run on epoll: %s", failure_text(error));
	snprintf(finding, FINDING_MAX, "available");
	return 0;
}

static int check_driver(char finding[FINDING_MAX])
{
	int error = trial_run(check_fuse(finding) == 0);

	if (!error)
		snprintf(finding, FINDING_MAX, "a job built with mpicc took the native path");
	return error;
}

static int check_limits(char finding[FINDING_MAX])
{
	struct rlimit files, processes, file_size;

	if (getrlimit(RLIMIT_NOFILE, &files) || getrlimit(RLIMIT_NPROC, &processes) ||
	    getrlimit(RLIMIT_FSIZE, &file_size))
		return -errno;
	if (files.rlim_max < OPEN_FILES_WANTED)
		return failure(-EMFILE,
			       "only %ju open files, and a daemon needs one for each client; raise "
			       "nofile to %d in /etc/security/limits.conf",
			       (uintmax_t)files.rlim_max, OPEN_FILES_WANTED);
	if (processes.rlim_cur < PROCESSES_WANTED)
		return failure(-EAGAIN, "only %ju processes and threads; run 'ulimit -u %d'",
			       (uintmax_t)processes.rlim_cur, PROCESSES_WANTED);
	if (file_size.rlim_cur != RLIM_INFINITY)
		return failure(-EFBIG, "the size of files is limited; run 'ulimit -f unlimited'");
	snprintf(finding, FINDING_MAX, "%ju open files, and no limit on their size",
		 (uintmax_t)files.rlim_max);
	return 0;
}

static const struct check {
	const char *name;
	int (*run)(char finding[FINDING_MAX]);
	bool is_vital; /* or else it only warns */
} checks[] = {
	{"MPI", check_mpi, true},
	{"FUSE", check_fuse, true},
	{"io_uring", check_io_uring, false},
	{"MPI-IO driver", check_driver, true},
	{"limits", check_limits, false},
};

int command_doctor(int argc, char **argv)
{
	const struct command_line line = {
		.name = "weft doctor",
		.operands = "",
		.about =
			"Check what Weft needs of this host, and say how to mend what is lacking.\n"
			"Exits with 1 for a problem, and with 0 if there are only warnings.",
	};
	bool has_problem = false;

	command_line_parse(&line, argc, argv);
	for (const struct check *check = checks; check < checks + ARRAY_LENGTH(checks); check++) {
		char finding[FINDING_MAX];
		int error = check->run(finding);
		bool is_vital = check->is_vital && error != -ENOPKG;
		const char *verdict = is_vital ? "PROBLEM" : "warning";

		print_line("%-7s  %-13s  %s", error ? verdict : "ok", check->name,
			   error ? failure_text(error) : finding);
		has_problem |= error && is_vital;
	}
	return command_finish(0) || has_problem;
}
