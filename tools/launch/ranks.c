/* One launch of weftd's ranks. Their outcome comes through mpirun's standard output; mpirun's own
 * messages go to the store's log of that name, for as long as it runs. */
#include "tools/launch/ranks.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/process/launch_outcome.h"
#include "common/process/process.h"
#include "common/store/process_list.h"
#include "tools/launch/mpirun.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define END_TIMEOUT_MS 5000

/* The command line, with the words that are made for it. */
struct command {
	struct mpirun mpirun;
	char weftd[PATH_MAX];
	char mapping[32], wait[16];
	char targets[TARGETS_MAX * sizeof(",1023")];
	char *hosts;
};

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number)
{
	interrupted = signal_number;
}

static void handle_interrupts(void (*handler)(int))
{
	const struct sigaction action = {.sa_handler = handler};

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

/* Any host may turn out to hold its full share of the targets, so each gets that many ranks, and
 * one for its mount. Those with nothing to do exit. */
static void size_launch(struct command *command, const struct survey *survey,
			const struct start *start)
{
	uint32_t count = survey->store->target_count, host_count = start->store_hosts.hosts.count;
	uint32_t ranks = MIN(count - survey->up_count, (count + host_count - 1) / host_count);
	char *end = command->targets;

	snprintf(command->mapping, sizeof(command->mapping), "ppr:%u:node",
		 MAX(ranks + (start->mount_path != NULL), 1));
	strcpy(command->targets, "none");
	for (uint32_t target = 0; target < count; target++) {
		if (survey->answers[target].error)
			end += sprintf(end, "%s%u", end == command->targets ? "" : ",", target);
	}
}

static void add_mpirun_words(struct command *command, const struct store_hosts *store_hosts,
			     bool is_local)
{
	struct mpirun *mpirun = &command->mpirun;

	/* Without recovery, one rank's death would end all the others. */
	mpirun_add(mpirun, "--enable-recovery", "--map-by", command->mapping, NULL);
	if (!store_hosts->is_allocation)
		mpirun_add(mpirun, "--host", command->hosts, NULL);
	/* The ranks exchange a few kilobytes, and fast fabrics are slow to set up. */
	mpirun_add(mpirun, "--mca", "pml", "ob1", "--mca", "btl",
		   is_local ? "self,vader" : "self,tcp,vader", NULL);
	if (getenv("WEFT_IO_URING"))
		mpirun_add(mpirun, "-x", "WEFT_IO_URING", NULL);
}

static int compose(struct command *command, const struct survey *survey, const struct start *start)
{
	const struct store_hosts *store_hosts = &start->store_hosts;
	struct mpirun *mpirun = &command->mpirun;
	bool is_local = hosts_are_local(&store_hosts->hosts);
	int error = mpirun_init(mpirun, is_local ? "lo" : store_hosts->interface);

	if (!error)
		error = store_hosts_find_weftd(command->weftd);
	if (error)
		return error;
	command->hosts = hosts_join(&store_hosts->hosts, 0, store_hosts->hosts.count, ',');
	if (!command->hosts)
		return -ENOMEM;
	size_launch(command, survey, start);
	add_mpirun_words(command, store_hosts, is_local);
	mpirun_add(mpirun, command->weftd, survey->store->path, "--report", "--only",
		   command->targets, NULL);
	snprintf(command->wait, sizeof(command->wait), "%u", store_hosts->timeout_ms / 1000);
	mpirun_add(mpirun, "--wait", command->wait, NULL);
	if (!is_local)
		mpirun_add(mpirun, "--remote-clients", NULL);
	if (store_hosts->interface)
		mpirun_add(mpirun, "--interface", store_hosts->interface, NULL);
	if (start->mount_path)
		mpirun_add(mpirun, "--mount", start->mount_path, NULL);
	if (start->mount_options)
		mpirun_add(mpirun, "--options", start->mount_options, NULL);
	return 0;
}

/* Returns the log, or 0 if it cannot be written. */
static int open_mpirun_log(const struct store *store, const struct command *command)
{
	char path[PATH_MAX];

	if (store_log_path(store, "mpirun", path) != 0 || log_open(path, "weft up") != 0)
		return 0;
	log_line("launching targets %s on %s", command->targets, command->hosts);
	int fd = open(path, O_RDWR | O_APPEND | O_CLOEXEC);
	return MAX(fd, 0);
}

/* Returns -ENOMSG if the output ends with no outcome. */
static int read_outcome(FILE *output, char warning[RANKS_WARNING_MAX])
{
	char line[8 * KIB];

	while (!interrupted && fgets(line, sizeof(line), output)) {
		char *failed = strstr(line, LAUNCH_FAILED), *ready = strstr(line, LAUNCH_READY);

		if (failed)
			return failure(-EIO, "%s", text_trim(failed + strlen(LAUNCH_FAILED)));
		if (ready) {
			snprintf(warning, RANKS_WARNING_MAX, "%s",
				 text_trim(ready + strlen(LAUNCH_READY)));
			return 0;
		}
	}
	return interrupted ? failure(-EINTR, "interrupted; nothing was started") : -ENOMSG;
}

void ranks_end(const struct store *store, pid_t mpirun)
{
	process_list_remove(store, mpirun);
	mpirun_end(mpirun, END_TIMEOUT_MS);
}

static pid_t run(const struct store *store, const struct command *command, int log,
		 char warning[RANKS_WARNING_MAX])
{
	int ends[2], status;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return failure(-errno, "cannot make a pipe: %m");
	FILE *output = fdopen(ends[0], "r");
	pid_t pid = output ? mpirun_start(&command->mpirun, ends[1], log) : -ENOMEM;
	close(ends[1]);
	if (pid > 0) {
		process_list_add(store, ROLE_MPIRUN, pid);
		int error = read_outcome(output, warning);
		/* Ranks that failed together are already leaving. */
		if (error == -EIO && process_wait(pid, END_TIMEOUT_MS, &status)) {
			process_list_remove(store, pid);
			process_kill_session(pid); /* the daemon of a rank that died */
		} else if (error) {
			ranks_end(store, pid);
		}
		pid = error ? error : pid;
	}
	if (output)
		fclose(output);
	return pid;
}

pid_t ranks_launch(const struct survey *survey, const struct start *start,
		   char warning[RANKS_WARNING_MAX])
{
	struct command command;
	char complaint[MPIRUN_COMPLAINT_MAX] = "";
	int error = compose(&command, survey, start);
	pid_t pid = -ENOMSG;

	if (error)
		return error;
	int log = open_mpirun_log(survey->store, &command);
	handle_interrupts(note_interrupt);
	for (int tries = 0; pid == -ENOMSG && mpirun_deserves_try(tries, complaint); tries++) {
		off_t offset = log ? lseek(log, 0, SEEK_END) : 0;

		pid = run(survey->store, &command, log, warning);
		if (log)
			mpirun_complaint(log, offset, complaint);
	}
	handle_interrupts(SIG_DFL);
	if (log)
		close(log);
	free(command.hosts);
	if (pid == -ENOMSG)
		return failure(
			-EIO,
			"mpirun ended before the ranks were ready: %s (see %s/logs/mpirun.log)",
			complaint[0] ? complaint : "a rank may have died", survey->store->path);
	return pid;
}
