/* Time for deadlines, measurements and inodes. */
#pragma once

#include "layout/inode.h"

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

/* The time of day, for inodes. */
static inline struct moment clock_moment(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (struct moment){now.tv_sec, (uint32_t)now.tv_nsec};
}
