/* Without io_uring: sockets on epoll, and disks on worker threads. */
#include "server/loop/backend.h"
#include "server/loop/fiber.h"
#include "server/loop/workers.h"
#include "server/runtime/this_daemon.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define EVENTS_PER_ROUND 64

static int epoll_fd;

static int epoll_init(void)
{
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	return epoll_fd < 0 ? -errno : 0;
}

static void epoll_collect(uint64_t timeout_us)
{
	struct epoll_event events[EVENTS_PER_ROUND];
	int timeout_ms = timeout_us == FOREVER ? -1 : (int)MIN((timeout_us + 999) / 1000, INT_MAX);
	int count = epoll_wait(epoll_fd, events, EVENTS_PER_ROUND, timeout_ms);

	if (count < 0 && errno != EINTR)
		die("epoll failed: %s", strerror(errno));
	for (int i = 0; i < count; i++)
		fiber_wake(events[i].data.ptr);
}

static int wait_for_events(const struct io *io)
{
	struct epoll_event event = {io->events | EPOLLONESHOT, {.ptr = io->fiber}};

	if (epoll_ctl(epoll_fd, EPOLL_CTL_MOD, io->fd, &event) != 0 &&
	    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, io->fd, &event) != 0)
		return -errno;
	fiber_suspend();
	return 0;
}

static int perform_on_disk(void *argument)
{
	const struct io *io = argument;
	ssize_t result;

	if (io->kind == IO_READ)
		result = pread(io->fd, io->buffer, io->bytes, (off_t)io->offset);
	else if (io->kind == IO_WRITE)
		result = pwrite(io->fd, io->buffer, io->bytes, (off_t)io->offset);
	else
		result = io->kind == IO_SYNC_DATA ? fdatasync(io->fd) : fsync(io->fd);
	return result < 0 ? -errno : (int)result;
}

static void epoll_perform(struct io *io)
{
	if (io->kind == IO_POLL) {
		io->result = wait_for_events(io);
	} else if (io->kind == IO_RECEIVE) {
		ssize_t received = recv(io->fd, io->buffer, io->bytes, 0);

		io->result = received < 0 ? -errno : received;
	} else {
		io->result = worker_run(perform_on_disk, io);
	}
}

const struct backend epoll_backend = {epoll_init, epoll_perform, epoll_collect};
