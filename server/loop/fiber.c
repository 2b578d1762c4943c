/* The scheduler of fibers, with their timers, conditions and gates. */
#include "server/loop/fiber.h"

#include "common/base/clock.h"
#include "server/runtime/this_daemon.h"

#include "server/loop/timers.h"
#include <sys/mman.h>
#include <ucontext.h>

#define STACK_BYTES (256 * KIB)
#define GUARD_BYTES (64 * KIB)
#define SPARE_FIBERS_MAX 64
#define TURN_US 300
#define PAUSE_MS 10

struct fiber {
	struct timer timer; /* first, so that a timer leads to its fiber */
	ucontext_t context;
	void *mapping;
	void (*run)(void *argument); /* NULL once it has returned */
	void *argument;
	bool ready;
	struct condition *condition; /* that it waits for */
	struct fiber *prev, *next;   /* among the ready, a condition's waiters, or the spares */
};

static ucontext_t scheduler;
static struct fiber *current;
static uint64_t turn_started_us;
static struct fiber *ready;
static struct condition paused; /* in the middle of long jobs */
static struct fiber *spares;
static unsigned spare_count;
static bool halted;

struct fiber *fiber_current(void)
{
	return current;
}

void fiber_suspend(void)
{
	assert(current);
	swapcontext(&current->context, &scheduler);
}

void fiber_wake(struct fiber *fiber)
{
	assert(!fiber->ready);
	if (fiber->condition)
		DL_DELETE(fiber->condition->waiters, fiber);
	fiber->condition = NULL;
	timer_cancel(&fiber->timer);
	fiber->ready = true;
	DL_APPEND(ready, fiber);
}

/* A fiber that is done is kept as a spare, and goes round again for its next job. */
static void fiber_main(void)
{
	for (;;) {
		current->run(current->argument);
		current->run = NULL;
		fiber_suspend();
	}
}

static struct fiber *fiber_new(void)
{
	struct fiber *volatile fiber = allocate(sizeof(*fiber));

	fiber->mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
	if (fiber->mapping == MAP_FAILED || mprotect(fiber->mapping, GUARD_BYTES, PROT_NONE) != 0)
		die("no memory for a stack: %s", strerror(errno));
	getcontext(&fiber->context);
	fiber->context.uc_stack.ss_sp = (char *)fiber->mapping + GUARD_BYTES;
	fiber->context.uc_stack.ss_size = STACK_BYTES;
	makecontext(&fiber->context, fiber_main, 0);
	return fiber;
}

static void fiber_retire(struct fiber *fiber)
{
	if (spare_count < SPARE_FIBERS_MAX) {
		LL_PREPEND(spares, fiber);
		spare_count++;
	} else {
		munmap(fiber->mapping, GUARD_BYTES + STACK_BYTES);
		free(fiber);
	}
}

void fiber_spawn(void (*run)(void *argument), void *argument)
{
	struct fiber *fiber = spares;

	if (fiber) {
		spares = fiber->next;
		spare_count--;
	} else {
		fiber = fiber_new();
	}
	fiber->run = run;
	fiber->argument = argument;
	fiber_wake(fiber);
}

void condition_wait(struct condition *condition, uint64_t timeout_us)
{
	current->condition = condition;
	DL_APPEND(condition->waiters, current);
	if (timeout_us != FOREVER)
		timer_set(&current->timer, clock_us() + timeout_us);
	fiber_suspend();
}

void condition_broadcast(struct condition *condition)
{
	while (condition->waiters)
		fiber_wake(condition->waiters);
}

void fiber_sleep_ms(uint64_t duration_ms)
{
	static struct condition never;

	condition_wait(&never, duration_ms * 1000);
}

void pause_point(const char *name)
{
	while (pause_is_wanted(name))
		fiber_sleep_ms(PAUSE_MS);
}

void fiber_give_way(void)
{
	condition_wait(&paused, FOREVER);
}

bool fiber_pace(void)
{
	if (clock_us() - turn_started_us < TURN_US)
		return false;
	fiber_give_way();
	return true;
}

void gate_enter(struct gate *gate, unsigned limit)
{
	if (gate->inside < limit)
		gate->inside++;
	else
		condition_wait(&gate->queue, FOREVER);
}

/* The place passes straight to the next in line. */
void gate_leave(struct gate *gate)
{
	if (gate->queue.waiters)
		fiber_wake(gate->queue.waiters);
	else
		gate->inside--;
}

bool fibers_run(void)
{
	struct timer *timer;

	while ((timer = timers_soonest()) && timer->deadline_us <= clock_us())
		fiber_wake((struct fiber *)timer);

	/* Long jobs go last, and one in a round, so that a short one never waits for them all. */
	if (paused.waiters)
		fiber_wake(paused.waiters);

	/* Those that become ready meanwhile wait for the next round, so that I/O is polled. */
	struct fiber *round = ready;
	bool any = round != NULL;

	ready = NULL;
	while (round && !halted) {
		current = round;
		round = current->next;
		current->ready = false;
		turn_started_us = clock_us();
		swapcontext(&scheduler, &current->context);
		if (!current->run)
			fiber_retire(current);
	}
	current = NULL;
	return any;
}

void fibers_halt(void)
{
	halted = true;
}

uint64_t fibers_idle_us(void)
{
	const struct timer *timer = timers_soonest();

	if (ready || paused.waiters)
		return 0;
	if (!timer)
		return FOREVER;

	uint64_t now_us = clock_us();
	return timer->deadline_us > now_us ? timer->deadline_us - now_us : 0;
}
