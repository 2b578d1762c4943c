/* Running a program through mpirun, srun or ssh. */
#include "tools/launch/launcher.h"

#include "common/base/text.h"
#include "common/process/process.h"
#include "tools/launch/hosts.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PARAMETER_BYTES_MAX 64

/* A launcher's command line, with the words that are made for it. */
struct words {
	const char *list[LAUNCHER_ARGUMENTS_MAX / 2 + LAUNCHER_COMMAND_WORDS_MAX + 32];
	size_t count;
	char arguments[LAUNCHER_ARGUMENTS_MAX], ranks[16];
	char parameters[ARRAY_LENGTH(launcher_kinds->interface_parameters)][PARAMETER_BYTES_MAX];
};

static void add(struct words *words, const char *word)
{
	assert(words->count < ARRAY_LENGTH(words->list) - 1);
	words->list[words->count++] = word;
}

static void add_all(struct words *words, const char *const *list)
{
	for (; *list; list++)
		add(words, *list);
}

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

static bool user_has_set(const struct launcher_kind *kind, const char *parameter,
			 const char *ending)
{
	char variable[2 * PARAMETER_BYTES_MAX];

	snprintf(variable, sizeof(variable), "%s%s%s", kind->parameter_prefix, parameter, ending);
	return getenv(variable);
}

static void add_interface(struct words *words, const struct launcher_kind *kind,
			  const struct launcher_job *job)
{
	bool is_local = job->host && host_is_local(job->host);
	const char *interface = job->interface;

	if (is_local)
		interface = kind->refuses_loopback ? NULL : "lo";
	if (has_only_loopback())
		interface = "lo";
	if (!kind->interface_flag || !interface || if_nametoindex(interface) == 0)
		return;
	if (!kind->parameter_prefix)
		add_all(words, (const char *const[]){kind->interface_flag, interface, NULL});
	for (size_t i = 0; kind->interface_parameters[i]; i++) {
		const char *parameter = kind->interface_parameters[i];

		/* Open MPI refuses to have both lists. */
		if (user_has_set(kind, parameter, "_include") ||
		    user_has_set(kind, parameter, "_exclude"))
			continue;
		snprintf(words->parameters[i], PARAMETER_BYTES_MAX, "%s_include", parameter);
		add_all(words, (const char *const[]){kind->interface_flag, words->parameters[i],
						     interface, NULL});
	}
}

/* All that comes before the command. */
static void add_launcher(struct words *words, const struct launcher *launcher,
			 const struct launcher_job *job)
{
	const struct launcher_kind *kind = launcher->kind;
	char *cursor = memcpy(words->arguments, launcher->arguments, sizeof(words->arguments));

	add(words, launcher->program);
	for (const char *word; (word = strsep(&cursor, " \t"));) {
		if (word[0])
			add(words, word);
	}
	add_all(words, kind->flags);
	if (kind->root_flag && geteuid() == 0)
		add(words, kind->root_flag);
	add_interface(words, kind, job);
	add_all(words, job->host ? kind->one_host : kind->each_host);
	if (job->host)
		add(words, job->host);
	snprintf(words->ranks, sizeof(words->ranks), "%u", MAX(job->ranks, 1));
	if (job->host && !kind->runs_shell)
		add_all(words, (const char *const[]){"-n", words->ranks, NULL});
}

/* Returns a line for the caller to free, or NULL. csh acts on a ! even within quotes. */
static char *quote_for_shell(const char *const *command)
{
	char *line = NULL;
	size_t bytes;
	FILE *stream = open_memstream(&line, &bytes);

	if (!stream)
		return NULL;
	fputs("exec", stream);
	for (; *command; command++) {
		fputs(" '", stream);
		for (const char *cursor = *command; *cursor; cursor++)
			fprintf(stream, strchr("'!\\", *cursor) ? "'\\%c'" : "%c", *cursor);
		fputc('\'', stream);
	}
	if (fclose(stream) == 0)
		return line;
	free(line);
	return NULL;
}

pid_t launcher_start(const struct launcher *launcher, const struct launcher_job *job)
{
	bool is_direct = launcher->kind->runs_shell && host_is_local(job->host);
	struct words words = {0};
	char *line = NULL;

	if (!is_direct)
		add_launcher(&words, launcher, job);
	if (is_direct || !launcher->kind->runs_shell)
		add_all(&words, job->command);
	else if ((line = quote_for_shell(job->command)))
		add(&words, line);
	else
		return -ENOMEM;
	/* Slurm would otherwise hold the job's later steps back until an mpirun's has ended. */
	setenv("SLURM_OVERLAP", "1", 0);
	pid_t pid = process_spawn(&(struct spawn){
		.argv = words.list,
		.output_fd = job->output_fd,
		.error_fd = job->error_fd,
		.own_session = true,
	});
	free(line);
	return pid;
}

void launcher_end(pid_t pid, uint32_t timeout_ms)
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

const char *launcher_complaint(int fd, off_t offset, char complaint[LAUNCHER_COMPLAINT_MAX])
{
	char text[4 * KIB], *cursor = text;
	ssize_t bytes = pread(fd, text, sizeof(text) - 1, offset);
	size_t used = 0;

	text[MAX(bytes, 0)] = complaint[0] = '\0';
	/* The first paragraph has the cause. Open MPI rules its own off with dashes. */
	for (char *line; used < LAUNCHER_COMPLAINT_MAX && (line = strsep(&cursor, "\n"));) {
		line = text_trim(line);
		if (strncmp(line, "-----", 5) == 0 && used > 0)
			break;
		if (line[0] != '\0' && strncmp(line, "-----", 5) != 0 && !is_aside(line))
			used += (size_t)snprintf(complaint + used, LAUNCHER_COMPLAINT_MAX - used,
						 "%s%s", used ? " " : "", line);
	}
	return complaint;
}

/* An Open MPI that starts beside another can lose the race for their shared session folder. */
bool launcher_deserves_try(int failures, const char *complaint)
{
	return failures < 5 && strstr(complaint, "mkdir");
}
