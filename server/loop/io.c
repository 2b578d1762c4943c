/* Does at once what is quick, and hands the rest to the backend. */
#include "server/loop/io.h"

#include "common/base/clock.h"
#include "server/loop/backend.h"
#include "server/loop/fiber.h"

#include <linux/magic.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#define STALLED_WRITE_US 8000
#define WATCHFUL_US 60000000
#define WARY_FOR_STALLS 20 /* times as long as the stall */

const struct backend *backend;

static int64_t perform(struct io io)
{
	io.fiber = fiber_current();
	do
		backend->perform(&io);
	while (io.result == -EINTR);
	return io.result;
}

int io_poll(int fd, unsigned events)
{
	int64_t result = perform((struct io){.kind = IO_POLL, .fd = fd, .events = events});

	return result < 0 ? (int)result : 0;
}

int64_t io_receive(int fd, void *buffer, size_t bytes)
{
	for (;;) {
		int64_t result = perform((struct io){
			.kind = IO_RECEIVE, .fd = fd, .buffer = buffer, .bytes = bytes});

		if (result != -EAGAIN)
			return result;
		result = io_poll(fd, POLLIN);
		if (result < 0)
			return result;
	}
}

/* tmpfs has no disk to wait for, but cannot say so. */
static bool is_in_memory(int fd)
{
	struct statfs file_system;

	return fstatfs(fd, &file_system) == 0 && file_system.f_type == TMPFS_MAGIC;
}

int64_t io_read(int fd, void *buffer, size_t bytes, uint64_t offset)
{
	ssize_t cached = preadv2(fd, &(struct iovec){buffer, bytes}, 1, (off_t)offset, RWF_NOWAIT);

	if (cached < 0 && errno == EOPNOTSUPP && is_in_memory(fd))
		cached = pread(fd, buffer, bytes, (off_t)offset);

	size_t done = cached > 0 ? (size_t)cached : 0;

	while (done < bytes) {
		int64_t result = perform((struct io){.kind = IO_READ,
						     .fd = fd,
						     .buffer = (char *)buffer + done,
						     .bytes = bytes - done,
						     .offset = offset + done});

		if (result < 0)
			return result;
		if (result == 0)
			break;
		done += (size_t)result;
	}
	return (int64_t)done;
}

static long sleeps_so_far(void)
{
	struct rusage usage;

	return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : 0;
}

/* A write that is slow without sleeping has only lost the processor, or met untouched memory. The
 * sleeps are counted only after a slow write, which spares the others two system calls. */
static int64_t write_directly(struct io io, bool *stalled)
{
	static uint64_t watchful_until_us;
	uint64_t started_us = clock_us();
	long sleeps = started_us < watchful_until_us ? sleeps_so_far() : LONG_MAX;
	ssize_t written = pwrite(io.fd, io.buffer, io.bytes, (off_t)io.offset);
	int64_t result = written < 0 ? -errno : written;

	*stalled = false;
	if (clock_us() - started_us > STALLED_WRITE_US) {
		*stalled = sleeps_so_far() > sleeps;
		watchful_until_us = clock_us() + WATCHFUL_US;
	}
	return result;
}

/* A write into the page cache is quick, and handing it to a thread, as io_uring does, costs more
 * than making it. But once the disk is behind, the kernel stalls writers, and that must not be the
 * loop. */
int64_t io_write(int fd, const void *data, size_t bytes, uint64_t offset)
{
	static uint64_t wary_until_us;
	uint64_t started_us = clock_us();
	struct io io = {IO_WRITE, fd, .buffer = (void *)data, bytes, offset};
	bool stalled = true;
	int64_t result = started_us < wary_until_us ? perform(io) : write_directly(io, &stalled);
	uint64_t elapsed_us = clock_us() - started_us;

	if (stalled && elapsed_us > STALLED_WRITE_US)
		wary_until_us = started_us + WARY_FOR_STALLS * elapsed_us;
	return result;
}

int io_sync_data(int fd)
{
	return (int)perform((struct io){.kind = IO_SYNC_DATA, .fd = fd});
}

int io_sync_all(int fd)
{
	return (int)perform((struct io){.kind = IO_SYNC_ALL, .fd = fd});
}
