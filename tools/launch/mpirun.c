/* Running Open MPI's launcher. */
#include "tools/launch/mpirun.h"

#include "common/base/failure.h"
#include "common/base/text.h"
#include "common/process/process.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Open MPI does not fall back on loopback by itself. */
static bool has_only_loopback(void)
{
	struct ifaddrs *entries;
	bool has_other = false;

	if (getifaddrs(&entries) != 0)
		return false;
	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next)
		has_other |= entry->ifa_addr && entry->ifa_addr->sa_family == AF_INET &&
			     (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP;
	freeifaddrs(entries);
	return !has_other;
}

/* Sets an MCA parameter, unless the user's environment does. */
static void prefer(struct mpirun *mpirun, const char *parameter, const char *value)
{
	char variable[128];
	const char *include = strstr(parameter, "_include");

	snprintf(variable, sizeof(variable), "OMPI_MCA_%s", parameter);
	if (getenv(variable))
		return;
	/* Open MPI refuses to have both lists. */
	if (include)
		snprintf(variable, sizeof(variable), "OMPI_MCA_%.*s_exclude",
			 (int)(include - parameter), parameter);
	if (!getenv(variable))
		mpirun_add(mpirun, "--mca", parameter, value, NULL);
}

int mpirun_init(struct mpirun *mpirun, const char *interface)
{
	*mpirun = (struct mpirun){0};
	if (!program_find("mpirun", mpirun->program))
		return failure(-ENOENT,
			       "mpirun is not in PATH; load your site's Open MPI module, or "
			       "install the openmpi-bin package");
	/* Slurm would otherwise hold the job's later steps back until this one ends. */
	setenv("SLURM_OVERLAP", "1", 0);
	mpirun_add(mpirun, mpirun->program, "--oversubscribe", "--bind-to", "none", "--stdin",
		   "none", NULL);
	if (geteuid() == 0)
		mpirun_add(mpirun, "--allow-run-as-root", NULL);
	if (has_only_loopback())
		interface = "lo";
	if (interface && if_nametoindex(interface) != 0) {
		prefer(mpirun, "oob_tcp_if_include", interface);
		prefer(mpirun, "btl_tcp_if_include", interface);
	}
	return 0;
}

void mpirun_add(struct mpirun *mpirun, ...)
{
	va_list words;

	va_start(words, mpirun);
	for (const char *word; (word = va_arg(words, const char *));) {
		assert(mpirun->count < MPIRUN_WORDS_MAX - 1);
		mpirun->words[mpirun->count++] = word;
	}
	va_end(words);
}

pid_t mpirun_start(const struct mpirun *mpirun, int output_fd, int error_fd)
{
	return process_spawn(&(struct spawn){
		.argv = mpirun->words,
		.output_fd = output_fd,
		.error_fd = error_fd,
		.own_session = true,
	});
}

void mpirun_end(pid_t pid, uint32_t timeout_ms)
{
	int status;

	kill(pid, SIGTERM);
	if (!process_wait(pid, timeout_ms, &status)) {
		kill(pid, SIGKILL);
		waitpid(pid, &status, 0);
	}
	process_kill_session(pid);
}

/* Open MPI says this whenever SHELL is unset or names a shell that it does not know. */
static bool is_aside(const char *line)
{
	return strstr(line, "probe returned unhandled shell");
}

const char *mpirun_complaint(int fd, off_t offset, char complaint[MPIRUN_COMPLAINT_MAX])
{
	char text[4 * KIB], *cursor = text;
	ssize_t bytes = pread(fd, text, sizeof(text) - 1, offset);
	size_t used = 0;

	text[MAX(bytes, 0)] = complaint[0] = '\0';
	/* The first paragraph has the cause. Open MPI rules its own off with dashes. */
	for (char *line; used < MPIRUN_COMPLAINT_MAX && (line = strsep(&cursor, "\n"));) {
		line = text_trim(line);
		if (strncmp(line, "-----", 5) == 0 && used > 0)
			break;
		if (line[0] != '\0' && strncmp(line, "-----", 5) != 0 && !is_aside(line))
			used += (size_t)snprintf(complaint + used, MPIRUN_COMPLAINT_MAX - used,
						 "%s%s", used ? " " : "", line);
	}
	return complaint;
}

/* An mpirun that starts beside another can lose the race for their shared session folder. */
bool mpirun_deserves_try(int failures, const char *complaint)
{
	return failures == 0 || (failures < 3 && strstr(complaint, "mkdir"));
}
