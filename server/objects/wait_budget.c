/* One account for each hash of an inode. Time in which several wait is spent once. */
#include "server/objects/wait_budget.h"

#include "common/base/clock.h"

#define ACCOUNTS 251 /* a prime, so that an inode's home counts too */
#define BALANCE_US_MAX 30000
#define FREE_SHARE 50 /* one part in this many of the time without a wait is earned */

/* Several times slower than a pass, since the daemon does other work during most waits. */
#define SPARED_BYTES_PER_US 256

struct wait_budget {
	int64_t balance_us; /* below 0 after a wait that ended late */
	uint64_t settled_us;
	unsigned waiter_count;
};

struct wait_budget *wait_budget_of(uint64_t inode)
{
	static struct wait_budget accounts[ACCOUNTS];

	return &accounts[inode % ACCOUNTS];
}

static void add(struct wait_budget *wait_budget, int64_t amount_us)
{
	wait_budget->balance_us =
		MAX(MIN(wait_budget->balance_us + amount_us, BALANCE_US_MAX), -BALANCE_US_MAX);
}

static void settle(struct wait_budget *wait_budget)
{
	uint64_t now_us = clock_us();
	int64_t elapsed_us = (int64_t)(now_us - wait_budget->settled_us);

	add(wait_budget, wait_budget->waiter_count > 0 ? -elapsed_us : elapsed_us / FREE_SHARE);
	wait_budget->settled_us = now_us;
}

uint64_t wait_budget_left_us(struct wait_budget *wait_budget)
{
	settle(wait_budget);
	return (uint64_t)MAX(wait_budget->balance_us, 0);
}

bool wait_budget_wait(struct wait_budget *wait_budget, struct condition *condition,
		      uint64_t timeout_us)
{
	uint64_t left_us = wait_budget_left_us(wait_budget);

	if (left_us == 0)
		return false;
	wait_budget->waiter_count++;
	condition_wait(condition, MIN(timeout_us, left_us));
	settle(wait_budget);
	wait_budget->waiter_count--;
	return true;
}

void wait_budget_earn(struct wait_budget *wait_budget, uint64_t spared_bytes)
{
	settle(wait_budget);
	add(wait_budget, (int64_t)(spared_bytes / SPARED_BYTES_PER_US));
}
