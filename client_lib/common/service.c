/* Signals and limits of a long-running process. */
#include "client_lib/common/service.h"

#include "client_lib/common/failure.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

int service_prepare(void)
{
	struct rlimit descriptors;
	sigset_t stops;

	if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
		descriptors.rlim_cur = descriptors.rlim_max;
		setrlimit(RLIMIT_NOFILE, &descriptors);
	}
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
