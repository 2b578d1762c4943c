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

static struct lookout {
	bool (*is_ready)(const void *context);
	const void *context;
	struct fiber *fiber;
	uint64_t since_us;
	struct lookout *prev, *next;
} * lookouts;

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

/* Returns whether it has woken any. */
static bool wake_lookouts(bool all)
{
	struct lookout *lookout, *next;
	bool any = false;

	DL_FOREACH_SAFE(lookouts, lookout, next) {
		if (!all && !lookout->is_ready(lookout->context) &&
		    spin_would_have_paid(lookout->since_us))
			continue;
		DL_DELETE(lookouts, lookout);
		fiber_wake(lookout->fiber);
		any = true;
	}
	return any;
}

bool loop_look_out(bool (*is_ready)(const void *context), const void *context)
{
	struct lookout lookout = {is_ready, context, fiber_current(), clock_us()};

	DL_APPEND(lookouts, &lookout);
	fiber_suspend();
	return is_ready(context);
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

		bool goes_on = wake_lookouts(false) || ran || spin_again(expecting_since_us);

		backend->collect(goes_on || wake_lookouts(true) ? 0 : fibers_idle_us());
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
