/* Alternates between running fibers and collecting their I/O. */
#include "server/loop/loop.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/ring.h"
#include "common/base/spin.h"
#include "server/loop/backend.h"
#include "server/loop/fiber.h"
#include "server/runtime/this_daemon.h"

static uint64_t expecting_since_us;

struct main_fiber {
	int (*run)(void);
	int result;
	bool done;
};

static void run_main(void *argument)
{
	struct main_fiber *main = argument;

	main->result = main->run();
	main->done = true;
	fibers_halt();
}

static int choose_uring(void)
{
#ifdef HAVE_LIBURING
	backend = &uring_backend;
	return backend->init();
#else
	return ring_check();
#endif
}

static void choose_backend(void)
{
	int error = choose_uring();

	if (!error)
		return;
	log_line("running without io_uring, on epoll and threads: %s", failure_text(error));
	backend = &epoll_backend;
	error = epoll_backend.init();
	if (error)
		die("epoll is not available: %s", strerror(-error));
}

int loop_run(int (*run)(void))
{
	struct main_fiber main = {.run = run};

	choose_backend();
	fiber_spawn(run_main, &main);
	for (;;) {
		bool ran = fibers_run();

		if (main.done)
			return main.result;
		backend->collect(ran || spin_again(expecting_since_us) ? 0 : fibers_idle_us());
	}
}

void loop_expect_work(void)
{
	expecting_since_us = clock_us();
}

bool loop_uses_io_uring(void)
{
	return backend != &epoll_backend;
}
