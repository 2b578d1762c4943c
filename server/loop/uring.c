/* Sockets and disks on one io_uring. */
#include "common/base/ring.h"
#include "server/loop/backend.h"
#include "server/loop/fiber.h"
#include "server/runtime/this_daemon.h"

#include <liburing.h>

#define RING_ENTRIES 1024

static struct io_uring ring;

static int uring_init(void)
{
	return ring_open(&ring, RING_ENTRIES);
}

static void uring_collect(uint64_t timeout_us)
{
	struct __kernel_timespec timeout = {(int64_t)(timeout_us / 1000000),
					    (int64_t)(timeout_us % 1000000 * 1000)};
	struct io_uring_cqe *completion;
	int result = timeout_us == 0 ? io_uring_submit(&ring)
				     : io_uring_submit_and_wait_timeout(
					       &ring, &completion, 1,
					       timeout_us == FOREVER ? NULL : &timeout, NULL);

	if (result < 0 && result != -ETIME && result != -EINTR && result != -EBUSY &&
	    result != -EAGAIN)
		die("io_uring failed: %s", strerror(-result));
	while (io_uring_peek_cqe(&ring, &completion) == 0) {
		struct io *io = io_uring_cqe_get_data(completion);

		io->result = completion->res;
		fiber_wake(io->fiber);
		io_uring_cqe_seen(&ring, completion);
	}
}

static void uring_perform(struct io *io)
{
	struct io_uring_sqe *entry;

	while (!(entry = io_uring_get_sqe(&ring)))
		uring_collect(0);
	switch (io->kind) {
	case IO_POLL:
		io_uring_prep_poll_add(entry, io->fd, io->events);
		break;
	case IO_RECEIVE:
		io_uring_prep_recv(entry, io->fd, io->buffer, io->bytes, 0);
		break;
	case IO_READ:
		io_uring_prep_read(entry, io->fd, io->buffer, (unsigned)io->bytes, io->offset);
		break;
	case IO_WRITE:
		io_uring_prep_write(entry, io->fd, io->buffer, (unsigned)io->bytes, io->offset);
		break;
	case IO_SYNC_DATA:
	case IO_SYNC_ALL:
		io_uring_prep_fsync(entry, io->fd,
				    io->kind == IO_SYNC_DATA ? IORING_FSYNC_DATASYNC : 0);
		break;
	}
	io_uring_sqe_set_data(entry, io);
	fiber_suspend();
}

const struct backend uring_backend = {uring_init, uring_perform, uring_collect};
