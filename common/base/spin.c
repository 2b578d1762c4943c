/* Decides for each thread whether spinning pays. */
#include "common/base/spin.h"

#include "common/base/clock.h"

#include <sched.h>

#define SPIN_US 300
#define SLOW_YIELD_US 500

/* Slow yields may take one part in this many of the time, with one burst of this length. */
#define LOSS_SHARE 50
#define LOSS_BURST_US 2000
#define LOSS_COUNTED_US_MAX 20000

static __thread uint64_t paid_off_us; /* when the losses so far will have been made up for */

bool spin_again(uint64_t idle_since_us)
{
	uint64_t now_us = clock_us();

	if (now_us - idle_since_us >= SPIN_US || paid_off_us > now_us + LOSS_SHARE * LOSS_BURST_US)
		return false;
	sched_yield();

	uint64_t lost_us = clock_us() - now_us;

	if (lost_us >= SLOW_YIELD_US)
		paid_off_us =
			MAX(paid_off_us, now_us) + LOSS_SHARE * MIN(lost_us, LOSS_COUNTED_US_MAX);
	return true;
}

bool spin_would_have_paid(uint64_t idle_since_us)
{
	return clock_us() - idle_since_us < SPIN_US;
}
