/* One account for the whole daemon. Time in which several wait is spent once. */
#include "server/objects/patience.h"

#include "client_lib/common/clock.h"

#define BALANCE_US_MAX 30000
#define FREE_SHARE 50 /* one part in this many of the time without a wait is earned */

/* Several times slower than a pass, since the daemon does other work during most waits. */
#define SPARED_BYTES_PER_US 256

static int64_t balance_us; /* below 0 after a wait that ended late */
static uint64_t settled_us;
static unsigned waiter_count;

static void add(int64_t amount_us)
{
	balance_us = MAX(MIN(balance_us + amount_us, BALANCE_US_MAX), -BALANCE_US_MAX);
}

static void settle(void)
{
	uint64_t now_us = clock_us();
	int64_t elapsed_us = (int64_t)(now_us - settled_us);

	add(waiter_count > 0 ? -elapsed_us : elapsed_us / FREE_SHARE);
	settled_us = now_us;
}

uint64_t patience_left_us(void)
{
	settle();
	return (uint64_t)MAX(balance_us, 0);
}

bool patience_wait(struct condition *condition, uint64_t timeout_us)
{
	uint64_t left_us = patience_left_us();

	if (left_us == 0)
		return false;
	waiter_count++;
	condition_wait(condition, MIN(timeout_us, left_us));
	settle();
	waiter_count--;
	return true;
}

void patience_earn(uint64_t spared_bytes)
{
	settle();
	add((int64_t)(spared_bytes / SPARED_BYTES_PER_US));
}
