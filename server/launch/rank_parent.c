/* A launcher that has lost a host ends the process group of each process that it started: Hydra
 * with SIGKILL, and Open MPI with SIGTERM first. So each rank has a group of its own. It stays in
 * the session, by which some schedulers know a job's processes. */
#include "server/launch/rank_parent.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/command_line.h"
#include "common/process/process.h"
#include "server/launch/outcome.h"
#include "server/launch/rank.h"
#include "server/launch/supervisor.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct parent {
	const struct launch *launch;
	pid_t ranks[HOST_RANKS_MAX]; /* 0 once it has ended */
	uint32_t running_count;
	bool *has_started; /* shared with the ranks, which set it */
	bool has_failed;
};

static void ask_ranks_to_stop(const struct parent *parent)
{
	for (uint32_t i = 0; i < parent->launch->host_ranks; i++) {
		if (parent->ranks[i] > 0)
			kill(parent->ranks[i], SUPERVISOR_ASK_SIGNAL);
	}
}

static void fail_start(struct parent *parent, const char *what, const char *why)
{
	char host[ADDRESS_HOST_MAX], cause[256];

	snprintf(cause, sizeof(cause), "%s: %s", what, why);
	if (!parent->has_failed)
		outcome_print_failure(parent->launch, this_host(host), cause);
	parent->has_failed = true;
	ask_ranks_to_stop(parent);
}

static void note_exit(struct parent *parent, pid_t pid, int status)
{
	char how[EXIT_TEXT_MAX];

	for (uint32_t i = 0; i < parent->launch->host_ranks; i++) {
		if (parent->ranks[i] != pid)
			continue;
		parent->ranks[i] = 0;
		parent->running_count--;
		if (*parent->has_started)
			return;
		if (WIFSIGNALED(status))
			fail_start(parent, "a rank died during the start",
				   process_exit_text(status, how));
		parent->has_failed |= status != 0;
	}
}

/* The daemon of a rank that died heeds no request to stop while it recovers. */
static void kill_orphans(void)
{
	char pids[16 * KIB], *cursor = pids;

	if (file_read("/proc/thread-self/children", pids, sizeof(pids)) < 0)
		return;
	for (long pid; (pid = strtol(cursor, &cursor, 10)) > 0;)
		kill((pid_t)pid, SIGKILL);
}

/* It waits for orphans too: a mount outlives its rank, and a scheduler would kill it. */
static void watch(struct parent *parent, const sigset_t *signals)
{
	for (;;) {
		int status;
		pid_t pid;

		while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
			note_exit(parent, pid, status);
		if (pid < 0)
			return;
		if (parent->has_failed && parent->running_count == 0)
			kill_orphans();
		int number = sigwaitinfo(signals, NULL);
		if (number > 0 && number != SIGCHLD)
			ask_ranks_to_stop(parent);
	}
}

int rank_parent_run(struct launch *launch)
{
	static struct parent parent;
	sigset_t signals;

	parent.launch = launch;
	parent.has_started =
		mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (parent.has_started == MAP_FAILED)
		return command_finish(-ENOMEM);
	supervisor_block_signals(&signals);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	for (uint32_t i = 0; i < launch->host_ranks && !parent.has_failed; i++) {
		pid_t pid = fork();

		if (pid == 0) {
			setpgid(0, 0);
			launch->identity.rank += i;
			return rank_run(launch, parent.has_started);
		}
		if (pid < 0) {
			fail_start(&parent, "cannot start a rank", failure_text(-errno));
		} else {
			parent.ranks[i] = pid;
			parent.running_count++;
		}
	}
	watch(&parent, &signals);
	/* `weft up` has been told, and takes another status for the launcher's own failure. */
	return parent.has_failed && !launch->tells_weft_up ? EXIT_FAILURE : EXIT_SUCCESS;
}
