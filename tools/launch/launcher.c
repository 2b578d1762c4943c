/* Running a program through mpirun, srun or ssh. */
#include "tools/launch/launcher.h"

#include "common/base/failure.h"
#include "common/base/text.h"
#include "common/process/process.h"
#include "tools/launch/hosts.h"
#include "tools/launch/slurm_job.h"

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
	char arguments[LAUNCHER_ARGUMENTS_MAX], ranks[16], node[HOST_NAME_BYTES_MAX];
	char login[LAUNCHER_ARGUMENTS_MAX + HOST_NAME_BYTES_MAX + 4];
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

static const char *users_value(const struct launcher_kind *kind, const char *parameter,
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
		if (users_value(kind, parameter, "_include") ||
		    users_value(kind, parameter, "_exclude"))
			continue;
		snprintf(words->parameters[i], PARAMETER_BYTES_MAX, "%s_include", parameter);
		add_all(words, (const char *const[]){kind->interface_flag, words->parameters[i],
						     interface, NULL});
	}
}

/* Open MPI takes USER@HOST only in a file, and there it misreads a user's name that has a dot. */
static int add_login(struct words *words, const struct launcher_kind *kind, const char *host)
{
	const char *others = users_value(kind, kind->login_parameter, "");

	if (others && strlen(others) >= LAUNCHER_ARGUMENTS_MAX)
		return failure(-E2BIG, "%s%s has more than %d bytes", kind->parameter_prefix,
			       kind->login_parameter, LAUNCHER_ARGUMENTS_MAX - 1);
	snprintf(words->login, sizeof(words->login), "-l %.*s %s", (int)host_user_bytes(host), host,
		 others ? others : "");
	add_all(words, (const char *const[]){kind->interface_flag, kind->login_parameter,
					     text_trim(words->login), NULL});
	return 0;
}

static int add_host(struct words *words, const struct launcher_kind *kind, const char *host)
{
	int error = 0;

	if (kind->runs_steps) {
		error = slurm_job_find_node(host, words->node);
		host = words->node;
	} else if (host_is_local(host)) {
		host = host_without_user(host);
	} else if (kind->login_parameter && host_user_bytes(host) > 0) {
		error = add_login(words, kind, host);
		host = host_without_user(host);
	}
	add_all(words, kind->one_host);
	add(words, host);
	return error;
}

/* All that comes before the command. */
static int add_launcher(struct words *words, const struct launcher *launcher,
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
	if (!job->host) {
		add_all(words, kind->each_host);
		return 0;
	}
	int error = add_host(words, kind, job->host);
	snprintf(words->ranks, sizeof(words->ranks), "%u", MAX(job->ranks, 1));
	if (!kind->runs_shell)
		add_all(words, (const char *const[]){"-n", words->ranks, NULL});
	return error;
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

static pid_t spawn_words(const struct words *words, const struct launcher_kind *kind,
			 const struct launcher_job *job)
{
	const char **environment = NULL;

	/* Slurm would otherwise hold the job's later steps back until an mpirun's has ended. */
	setenv("SLURM_OVERLAP", "1", 0);
	if (kind->runs_steps && !(environment = slurm_job_step_environment()))
		return -ENOMEM;
	pid_t pid = process_spawn(&(struct spawn){
		.argv = words->list,
		.output_fd = job->output_fd,
		.error_fd = job->error_fd,
		.own_session = true,
		.environment = environment,
	});
	free(environment);
	return pid;
}

pid_t launcher_start(const struct launcher *launcher, const struct launcher_job *job)
{
	bool is_direct = launcher->kind->runs_shell && host_is_local(job->host);
	struct words words = {0};
	char *line = NULL;
	int error = is_direct ? 0 : add_launcher(&words, launcher, job);

	if (error)
		return error;
	if (is_direct || !launcher->kind->runs_shell)
		add_all(&words, job->command);
	else if ((line = quote_for_shell(job->command)))
		add(&words, line);
	else
		return -ENOMEM;
	pid_t pid = spawn_words(&words, launcher->kind, job);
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

/* Open MPI says the first whenever SHELL is unset or names a shell that it does not know, and srun
 * the second at a site that binds no tasks. */
static bool is_aside(const char *line)
{
	return strstr(line, "probe returned unhandled shell") ||
	       strstr(line, "lacks support for cpu binding");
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
