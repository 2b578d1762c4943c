/* Signals and limits of a long-running process. */
#include "common/process/service.h"

#include "common/base/failure.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define DESCRIPTORS_EXPECTED 4096

/* Once there are threads, each doubling of the kernel's table stalls for some 10 ms. */
static void make_room_for_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);

	int highest = (int)MIN(limit.rlim_max, DESCRIPTORS_EXPECTED) - 1;
	int fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, highest);

	if (fd >= 0)
		close(fd);
}

void service_ignore_warnings(void)
{
	signal(SIGUSR1, SIG_IGN);
	signal(SIGUSR2, SIG_IGN);
}

int service_prepare(void)
{
	sigset_t stops;

	make_room_for_descriptors();
	service_ignore_warnings();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&stops);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGHUP);
	sigprocmask(SIG_BLOCK, &stops, NULL);

	int fd = signalfd(-1, &stops, SFD_CLOEXEC);
	return fd < 0 ? failure(-errno, "cannot catch signals: %s", strerror(errno)) : fd;
}

int service_take_signal(int signal_fd)
{
	struct signalfd_siginfo taken;

	return read(signal_fd, &taken, sizeof(taken)) == sizeof(taken) ? (int)taken.ssi_signo
								       : SERVICE_STOP_SIGNAL;
}
