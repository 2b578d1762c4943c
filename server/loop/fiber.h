/* Fibers: the daemon's activities, each with a stack of its own, taking turns on one thread.
 *
 * A fiber runs until it waits, so code between two waits is atomic. Every function that may wait
 * says so in its header. After a wait, anything that is not locked may have changed. */
#pragma once

#include "layout/base.h"

#define FOREVER UINT64_MAX

struct fiber;

/* The fiber starts when the current one next waits. */
void fiber_spawn(void (*run)(void *argument), void *argument);

struct fiber *fiber_current(void);

/* Waits until someone calls fiber_wake(). */
void fiber_suspend(void);
void fiber_wake(struct fiber *fiber);

/* Waits. */
void fiber_sleep_ms(uint64_t duration_ms);

/* Marks a wait that a test may draw out. */
void pause_point(const char *name);

/* For long jobs: waits until the short ones have had their turn. */
void fiber_give_way(void);

/* Gives way if this turn has been long. Returns whether it did. */
bool fiber_pace(void);

/* Start with a zeroed one, here and below. */
struct condition {
	struct fiber *waiters;
};

/* Waits for a broadcast or the time-out. */
void condition_wait(struct condition *condition, uint64_t timeout_us);
void condition_broadcast(struct condition *condition);

/* Admits a limited number of fibers at a time, in the order in which they came. */
struct gate {
	unsigned inside;
	struct condition queue;
};

/* May wait. */
void gate_enter(struct gate *gate, unsigned limit);
void gate_leave(struct gate *gate);

/* For the loop: gives every fiber that is ready one turn. Returns whether there was one. */
bool fibers_run(void);

/* For the loop: no fiber gets another turn. */
void fibers_halt(void);

/* For the loop: how long until a fiber is ready, if no I/O completes. */
uint64_t fibers_idle_us(void);
