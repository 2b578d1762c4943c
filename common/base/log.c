/* The log of a long-running program. A full file becomes PATH.1, replacing the one before.
 * Several processes may share a log. */
#include "common/base/log.h"

#include "common/base/failure.h"
#include "common/base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define LOG_BYTES_MAX MIB
#define MESSAGE_BYTES_MAX 2048

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int log_fd = -1;
static char log_path[PATH_MAX];
static char log_who[128];
static atomic_bool also_to_stderr;

/* Keeps the old file if it fails. */
static int use_file(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	if (log_fd >= 0)
		close(log_fd);
	log_fd = fd;
	return 0;
}

int log_open(const char *path, const char *who)
{
	pthread_mutex_lock(&mutex);
	int error = use_file(path);
	if (!error) {
		snprintf(log_path, sizeof(log_path), "%s", path);
		text_escape(who, log_who, sizeof(log_who));
	}
	pthread_mutex_unlock(&mutex);
	return error ? failure(error, "cannot open the log %s: %s", path, strerror(-error)) : 0;
}

void log_also_to_stderr(void)
{
	also_to_stderr = true;
}

/* Returns false if the file is full and cannot be replaced. */
static bool make_room(void)
{
	struct stat ours, named;
	char older[PATH_MAX + sizeof(".1")];

	if (fstat(log_fd, &ours) == 0 && ours.st_nlink > 0 &&
	    (uint64_t)ours.st_size < LOG_BYTES_MAX)
		return true;
	/* Another process may have moved it already. */
	snprintf(older, sizeof(older), "%s.1", log_path);
	if (stat(log_path, &named) == 0 && (uint64_t)named.st_size >= LOG_BYTES_MAX &&
	    rename(log_path, older) != 0)
		return false;
	return use_file(log_path) == 0;
}

static void write_line(int fd, const char *message)
{
	struct timespec now;
	struct tm utc;
	char date[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &utc));
	dprintf(fd, "%s.%03ldZ %s: %s\n", date, now.tv_nsec / 1000000,
		log_who[0] ? log_who : program_invocation_short_name, message);
}

void log_line(const char *format, ...)
{
	char message[MESSAGE_BYTES_MAX], escaped[MESSAGE_BYTES_MAX];
	int saved_errno = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	text_escape(message, escaped, sizeof(escaped));

	pthread_mutex_lock(&mutex);
	if (log_fd >= 0 && make_room())
		write_line(log_fd, escaped);
	if (log_fd < 0 || also_to_stderr)
		write_line(STDERR_FILENO, escaped);
	pthread_mutex_unlock(&mutex);
	errno = saved_errno;
}
