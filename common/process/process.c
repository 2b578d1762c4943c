/* Running other programs. */
#include "common/process/process.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 127
#define WAIT_STEP_US 2000

/* closefrom() needs glibc 2.34, and readdir() allocates, which a child of threads must not. */
static void close_from(int first)
{
	_Alignas(struct dirent64) char entries[4096];
	int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0) {
		for (int fd = first, end = getdtablesize(); fd < end; fd++)
			close(fd);
		return;
	}
	for (long bytes; (bytes = syscall(SYS_getdents64, folder, entries, sizeof(entries))) > 0;) {
		for (long position = 0; position < bytes;) {
			const struct dirent64 *entry = (const void *)&entries[position];
			int fd = (int)strtol(entry->d_name, NULL, 10);

			if (fd >= first && fd != folder)
				close(fd);
			position += entry->d_reclen;
		}
	}
	close(folder);
}

static void arrange_descriptors(const struct spawn *spawn)
{
	int sources[] = {0, spawn->output_fd, spawn->error_fd, spawn->passed_fds[0],
			 spawn->passed_fds[1]};
	int count = spawn->passed_fds[0] ? (int)ARRAY_LENGTH(sources) : SPAWN_PASSED_FD;
	int null = open("/dev/null", O_RDWR);

	/* Out of the way first, so that placing one does not replace another. */
	for (int i = 0; i < count; i++)
		sources[i] = fcntl(sources[i] ? sources[i] : null, F_DUPFD, count);
	for (int i = 0; i < count; i++)
		dup2(sources[i], i);
	close_from(count);
}

/* The parent may have threads, so this keeps to system calls. */
static _Noreturn void become(const struct spawn *spawn, pid_t parent)
{
	static const char complaint[] = ": cannot be run\n";
	sigset_t blocked;

	for (int number = 1; number < NSIG; number++)
		signal(number, number == SIGUSR1 || number == SIGUSR2 ? SIG_IGN : SIG_DFL);
	sigemptyset(&blocked);
	if (spawn->blocks_sigterm)
		sigaddset(&blocked, SIGTERM);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	if (spawn->own_session)
		setsid();
	if (spawn->own_group)
		setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, spawn->signal_if_orphaned);
	arrange_descriptors(spawn);
	if ((!spawn->signal_if_orphaned || getppid() == parent) && chdir("/") == 0)
		execve(spawn->argv[0], (char *const *)spawn->argv,
		       spawn->environment ? (char *const *)spawn->environment : environ);
	(void)!write(STDERR_FILENO, spawn->argv[0], strlen(spawn->argv[0]));
	(void)!write(STDERR_FILENO, complaint, sizeof(complaint) - 1);
	_exit(EXIT_CANNOT_RUN);
}

pid_t process_spawn(const struct spawn *spawn)
{
	pid_t parent = getpid(), child = fork();

	if (child == 0)
		become(spawn, parent);
	return child < 0 ? path_failure("start", spawn->argv[0]) : child;
}

bool process_wait(pid_t child, uint32_t timeout_ms, int *status)
{
	uint64_t deadline_ms = clock_ms() + timeout_ms;

	*status = 0;
	while (waitpid(child, status, WNOHANG) == 0) {
		if (clock_ms() >= deadline_ms)
			return false;
		usleep(WAIT_STEP_US);
	}
	return true;
}

const char *process_exit_text(int status, char text[EXIT_TEXT_MAX])
{
	if (WIFSIGNALED(status))
		snprintf(text, EXIT_TEXT_MAX, "was killed by signal %d (%s)", WTERMSIG(status),
			 strsignal(WTERMSIG(status)));
	else
		snprintf(text, EXIT_TEXT_MAX, "exited with status %d", WEXITSTATUS(status));
	return text;
}

bool process_look_up(pid_t pid, struct process_info *info)
{
	char path[32], text[2048] = "";
	struct stat owner;
	int threads;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	const char *fields = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;
	close(fd);
	/* Fields 3, 6, 20 and 22, as proc(5) numbers them. */
	if (!fields || stat(dirname(path), &owner) != 0 ||
	    sscanf(fields,
		   ") %c %*s %*s %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d %*s "
		   "%" SCNu64,
		   &info->state, &info->session, &threads, &info->start_ticks) != 4)
		return false;
	info->owner = owner.st_uid;
	/* A process keeps its files until its last thread has gone. */
	return !strchr("ZX", info->state) || threads > 1;
}

static void signal_session(pid_t session, int signal_number)
{
	DIR *processes = opendir("/proc");
	struct process_info info;

	for (const char *name; (name = folder_next(processes, ""));) {
		pid_t pid = (pid_t)strtol(name, NULL, 10);

		if (pid > 0 && process_look_up(pid, &info) && info.session == session)
			kill(pid, signal_number);
	}
}

void process_kill_session(pid_t session)
{
	signal_session(session, SIGSTOP);
	signal_session(session, SIGKILL);
}

static int run_to_end(const struct spawn *spawn, uint32_t timeout_ms)
{
	char how[EXIT_TEXT_MAX], said[400] = "";
	pid_t pid = process_spawn(spawn);
	int status;

	if (pid < 0)
		return pid;
	if (!process_wait(pid, timeout_ms, &status)) {
		kill(pid, SIGKILL);
		waitpid(pid, &status, 0);
		return failure(-ETIMEDOUT, "%s did not end within %u s", spawn->argv[0],
			       timeout_ms / 1000);
	}
	if (status == 0)
		return 0;
	(void)!pread(spawn->error_fd, said, sizeof(said) - 1, 0);
	return failure(-EIO, "%s %s: %.*s", spawn->argv[0], process_exit_text(status, how),
		       (int)strcspn(said, "\n"), said);
}

int program_output(const char *const *argv, uint32_t timeout_ms, char *text, size_t capacity)
{
	const struct spawn spawn = {argv, memfd_create("output", MFD_CLOEXEC),
				    memfd_create("errors", MFD_CLOEXEC), .own_session = true};
	int error = spawn.output_fd < 0 || spawn.error_fd < 0
			    ? failure(-errno, "cannot keep the output of %s: %m", argv[0])
			    : run_to_end(&spawn, timeout_ms);
	ssize_t bytes = pread(spawn.output_fd, text, capacity - 1, 0);

	text[MAX(bytes, 0)] = '\0';
	close(spawn.output_fd);
	close(spawn.error_fd);
	return error;
}

bool program_find(const char *name, char path[PATH_MAX])
{
	return program_find_such(name, NULL, path);
}

bool program_find_such(const char *name, bool (*suits)(const char *path), char path[PATH_MAX])
{
	const char *folders = getenv("PATH");
	char candidate[PATH_MAX];

	for (folders = folders ? folders : "/usr/bin:/bin"; *folders;) {
		int bytes = (int)strcspn(folders, ":");

		if (bytes > 0 && path_format(candidate, "%.*s/%s", bytes, folders, name) == 0 &&
		    access(candidate, X_OK) == 0 && (!suits || suits(candidate)))
			return path_absolute(candidate, path) == 0;
		folders += bytes + (folders[bytes] == ':');
	}
	return false;
}

int program_find_own(const char *installed, const char *built, char path[PATH_MAX])
{
	char self[PATH_MAX], candidate[PATH_MAX];
	ssize_t bytes = readlink("/proc/self/exe", self, sizeof(self) - 1);

	if (bytes < 0)
		return path_failure("read", "/proc/self/exe");
	self[bytes] = '\0';
	const char *folder = dirname(self);
	if (path_format(candidate, "%s/%s", folder, installed) == 0 && realpath(candidate, path))
		return 0;
	if (path_format(candidate, "%s/%s", folder, built) == 0 && realpath(candidate, path))
		return 0;
	return failure(-ENOENT, "%s/%s is missing; install Weft again", folder, installed);
}

const char *this_host(char name[ADDRESS_HOST_MAX])
{
	if (gethostname(name, ADDRESS_HOST_MAX) != 0 || name[0] == '\0')
		snprintf(name, ADDRESS_HOST_MAX, "localhost");
	return name;
}

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, previous;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);

	int error = -pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return error ? failure(error, "cannot start a thread: %s", strerror(-error)) : 0;
}
