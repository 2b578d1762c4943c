/* What the loop needs from the kernel: io_uring, or epoll where that cannot be had. */
#pragma once

#include "layout/base.h"

enum io_kind {
	IO_POLL,
	IO_RECEIVE,
	IO_READ,
	IO_WRITE,
	IO_SYNC_DATA,
	IO_SYNC_ALL,
};

struct io {
	enum io_kind kind;
	int fd;
	unsigned events;
	void *buffer;
	size_t bytes;
	uint64_t offset;
	struct fiber *fiber;
	int64_t result;
};

struct backend {
	int (*init)(void);

	/* Waits until the I/O is done and its result is set. A receive may end in -EAGAIN. */
	void (*perform)(struct io *io);

	/* Wakes the fibers whose I/O is done, blocking up to the time-out if there is none. */
	void (*collect)(uint64_t timeout_us);
};

extern const struct backend uring_backend, epoll_backend;
extern const struct backend *backend; /* whichever the loop has chosen */
