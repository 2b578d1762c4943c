/* Deadlines in order, each in logarithmic time. */
#pragma once

#include "layout/base.h"

struct timer {
	uint64_t deadline_us;
	size_t place; /* 0 while it is not set */
};

void timer_set(struct timer *timer, uint64_t deadline_us);

/* Does nothing if it is not set. */
void timer_cancel(struct timer *timer);

/* NULL if none is set. */
struct timer *timers_soonest(void);
