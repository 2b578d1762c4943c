/* Time for deadlines, measurements and inodes. */
#pragma once

#include "layout/inode.h"

#include <pthread.h>
#include <time.h>

/* Goes on counting while the machine is suspended, as other hosts' leases do. */
static inline uint64_t clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static inline uint64_t clock_ms(void)
{
	return clock_us() / 1000;
}

/* For the timed waits of pthreads, on the clock that the wait uses. */
static inline struct timespec clock_deadline(clockid_t clock, uint64_t delay_us)
{
	struct timespec now;

	clock_gettime(clock, &now);
	delay_us += (uint64_t)now.tv_nsec / 1000;
	return (struct timespec){now.tv_sec + (time_t)(delay_us / 1000000),
				 (long)(delay_us % 1000000 * 1000)};
}

/* Makes a condition whose timed waits are on CLOCK_MONOTONIC. */
static inline void clock_condition_init(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
	pthread_condattr_destroy(&attributes);
}

/* The time of day, for inodes. */
static inline struct timestamp clock_timestamp(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (struct timestamp){now.tv_sec, (uint32_t)now.tv_nsec};
}
