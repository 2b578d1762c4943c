/* weft copier: the process that a daemon starts to copy files for it. People never run it. */
#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/log.h"
#include "common/base/size.h"
#include "common/process/command_line.h"
#include "common/process/process.h"
#include "tools/copier/ranges.h"
#include "tools/stage_out/stager.h"
#include "tools/support/commands.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define REST_AFTER_MS 500

static struct store store;
static uint32_t target;

static void send_answer(int answer_fd, struct copier_answer *answer)
{
	struct codec encoder;

	codec_init_encoder(&encoder, RELAY_BYTES_MAX);
	codec_copier_answer(&encoder, answer);
	if (!encoder.error)
		send(answer_fd, encoder.data, encoder.position, MSG_NOSIGNAL);
	codec_fini(&encoder);
	close(answer_fd);
}

static void send_result(int answer_fd, int error)
{
	struct copier_answer answer = {.error = (uint32_t)-error};

	snprintf(answer.reason, sizeof(answer.reason), "%s", error ? failure_text(error) : "");
	send_answer(answer_fd, &answer);
}

/* Returns whether it was for a range. */
static bool serve(struct blob message, int answer_fd)
{
	struct copier_request request;
	struct copier_answer answer = {0};
	struct codec decoder;

	codec_init_decoder(&decoder, message);
	codec_copier_request(&decoder, &request);
	if (decoder.error || (request.task != COPIER_RANGE && target != STAGING_TARGET)) {
		send_result(answer_fd, -EINVAL);
		return false;
	}
	if (request.task == COPIER_RANGE) {
		ranges_add(&store, &request, answer_fd, send_result);
		return true;
	}
	stager_ask(request.task, &answer.report);
	send_answer(answer_fd, &answer);
	return false;
}

/* Returns the message's length, which is 0 when the daemon has gone, or a negative errno. */
static ssize_t receive(char message[RELAY_BYTES_MAX], int *answer_fd)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(*answer_fd))];
	} control;
	struct msghdr header = {
		.msg_iov = &(struct iovec){message, RELAY_BYTES_MAX},
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t bytes = recvmsg(SPAWN_PASSED_FD, &header, MSG_CMSG_CLOEXEC);

	if (bytes <= 0)
		return bytes < 0 ? failure(-errno, "only a daemon can run this") : 0;
	*answer_fd = -1;
	if (CMSG_FIRSTHDR(&header))
		memcpy(answer_fd, CMSG_DATA(&control.header), sizeof(*answer_fd));
	return bytes;
}

static int serve_daemon(void)
{
	static char message[RELAY_BYTES_MAX];
	uint64_t last_range_ms = 0;

	for (;;) {
		int answer_fd = -1;

		if (stager_is_stuck())
			return failure(-ETIMEDOUT, "a stage-out that was cancelled does not end");
		if (clock_ms() - last_range_ms >= REST_AFTER_MS)
			ranges_rest();
		if (poll(&(struct pollfd){SPAWN_PASSED_FD, POLLIN}, 1, REST_AFTER_MS) <= 0)
			continue;
		ssize_t bytes = receive(message, &answer_fd);
		if (bytes <= 0)
			return (int)bytes;
		if (serve((struct blob){message, (size_t)bytes}, answer_fd))
			last_range_ms = clock_ms();
	}
}

int command_copier(int argc, char **argv)
{
	const char *number = "";
	const struct flag flags[] = {{"target", 0, "NUMBER", "the daemon's target", &number}, {0}};
	const struct command_line line = {"weft copier", "STORE", "Copy files for a daemon.",
					  flags,         1,       1};
	int error = store_open(command_line_parse(&line, argc, argv)[0], &store);
	char path[PATH_MAX];

	signal(SIGXFSZ, SIG_IGN);
	if (!error)
		error = count_parse(number, 0, store.target_count - 1, &target);
	if (!error && target == STAGING_TARGET) {
		if (store_log_path(&store, "stage-out", path) == 0)
			log_open(path, "stage-out");
		error = stager_start(&store);
	}
	/* Other threads are still at work, so nothing is tidied. */
	_exit(command_finish(error ? error : serve_daemon()));
}
