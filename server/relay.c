/* Each request goes to the copier with a socket of its own, on which the answer comes. */
#include "server/relay.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/process.h"
#include "server/loop/fiber.h"
#include "server/loop/io.h"
#include "server/loop/workers.h"
#include "server/net/stream.h"
#include "server/runtime/this_daemon.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEND_EVERY_MS 200

struct wait {
	const struct stream *caller;
	int answer_fd;
	struct wait *prev, *next;
};

static pid_t copier; /* 0 while there is none */
static int requests_fd = -1;
static struct condition copier_started;
static struct wait *waits;
static unsigned wait_count;

/* It dies with the daemon, so that no two stage out at once. A job's SIGTERM is not for it. */
static int start_copier(void)
{
	char weft[PATH_MAX], target[32];
	const char *const argv[] = {weft, "copier", target, this_daemon.store->path, NULL};
	int ends[2];
	int error = program_find_own("weft", "../../tools/weft", weft);

	if (!error && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		error = -errno;
	if (error)
		return error;
	snprintf(target, sizeof(target), "--target=%u", this_daemon.target);
	pid_t pid = process_spawn(&(struct spawn){.argv = argv,
						  .error_fd = STDERR_FILENO,
						  .passed_fds = {ends[1]},
						  .signal_if_orphaned = SIGKILL,
						  .blocks_sigterm = true});
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return pid;
	}
	copier = pid;
	requests_fd = ends[0];
	condition_broadcast(&copier_started);
	return 0;
}

static int ensure_copier(void)
{
	char how[EXIT_TEXT_MAX];
	int status;

	if (copier && waitpid(copier, &status, WNOHANG) == copier) {
		log_line("the copier %s", process_exit_text(status, how));
		close(requests_fd);
		copier = 0;
	}
	int error = copier ? 0 : start_copier();
	if (error)
		log_line("cannot start the copier: %s", failure_text(error));
	return error;
}

static int send_with_fd(struct blob message, int fd)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(fd))];
	} control = {.header = {.cmsg_len = CMSG_LEN(sizeof(fd)),
				.cmsg_level = SOL_SOCKET,
				.cmsg_type = SCM_RIGHTS}};
	const struct msghdr header = {
		.msg_iov = &(struct iovec){(void *)message.data, message.bytes},
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(requests_fd, &header, MSG_DONTWAIT) < 0 ? -EBUSY : 0;
}

static int await_answer(struct call *call, int answer_fd)
{
	static char answer[RELAY_BYTES_MAX]; /* copied before any other fiber runs */
	struct wait wait = {call->stream, answer_fd};

	DL_APPEND(waits, &wait);
	wait_count++;
	int error = io_poll(answer_fd, POLLIN);
	wait_count--;
	DL_DELETE(waits, &wait);

	ssize_t bytes = error ? 0 : recv(answer_fd, answer, sizeof(answer), MSG_DONTWAIT);
	if (bytes <= 0)
		return -ECONNABORTED;
	codec_fixed(&call->output, answer, (size_t)bytes);
	call->reply.bytes = codec_output(&call->output);
	return call->output.error;
}

/* A request is never run twice: its first try may still be writing, which its sender must know. */
int handle_relay(struct call *call)
{
	struct blob request = call->request.relay;
	int ends[2];

	if (call->frame.flags & FRAME_RETRY)
		return -ECONNABORTED;
	if (request.bytes == 0 || request.bytes > RELAY_BYTES_MAX)
		return -EINVAL;
	if (ensure_copier() != 0)
		return -ENOEXEC;
	if (wait_count == RELAYS_MAX ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -EBUSY;
	int error = send_with_fd(request, ends[1]);
	close(ends[1]);
	if (!error)
		error = await_answer(call, ends[0]);
	close(ends[0]);
	return error;
}

static int look_for_rules(void *unused)
{
	char path[PATH_MAX];

	(void)unused;
	return path_format(path, "%s/" STORE_STAGE_OUT, this_daemon.store->path) == 0 &&
	       access(path, F_OK) == 0;
}

/* A copier that dies is replaced at once, since it may be staging out. One that is stuck on a disk
 * must not keep a connection from closing. */
static void tend_copier(void *resumes)
{
	if (resumes && worker_run(look_for_rules, NULL))
		ensure_copier();
	for (;;) {
		struct wait *wait;

		while (!copier)
			condition_wait(&copier_started, FOREVER);
		fiber_sleep_ms(TEND_EVERY_MS);
		ensure_copier();
		DL_FOREACH(waits, wait)
			if (!stream_is_open(wait->caller))
				shutdown(wait->answer_fd, SHUT_RDWR);
	}
}

void relay_start(bool resumes)
{
	fiber_spawn(tend_copier, resumes && this_daemon.target == STAGING_TARGET ? &copier : NULL);
}
