/* One account for each hash of an inode. Time in which several wait is spent once. */
#include "server/objects/wait_budget.h"

#include "common/base/clock.h"

#define ACCOUNTS 251 /* a prime, so that an inode's home counts too */
#define BALANCE_US_MAX 30000
#define FREE_SHARE 50 /* one part in this many of the time without a wait is earned */

/* Several times slower than a pass, since the daemon does other work during most waits. */
#define SPARED_BYTES_PER_US 256

struct patience {
	int64_t balance_us; /* below 0 after a wait that ended late */
	uint64_t settled_us;
	unsigned waiter_count;
};

struct patience *patience_of(uint64_t inode)
{
	static struct patience accounts[ACCOUNTS];

	return &accounts[inode % ACCOUNTS];
}

static void add(struct patience *patience, int64_t amount_us)
{
	patience->balance_us =
		MAX(MIN(patience->balance_us + amount_us, BALANCE_US_MAX), -BALANCE_US_MAX);
}

static void settle(struct patience *patience)
{
	uint64_t now_us = clock_us();
	int64_t elapsed_us = (int64_t)(now_us - patience->settled_us);

	add(patience, patience->waiter_count > 0 ? -elapsed_us : elapsed_us / FREE_SHARE);
	patience->settled_us = now_us;
}

uint64_t patience_left_us(struct patience *patience)
{
	settle(patience);
	return (uint64_t)MAX(patience->balance_us, 0);
}

bool patience_wait(struct patience *patience, struct condition *condition, uint64_t timeout_us)
{
	uint64_t left_us = patience_left_us(patience);

	if (left_us == 0)
		return false;
	patience->waiter_count++;
	condition_wait(condition, MIN(timeout_us, left_us));
	settle(patience);
	patience->waiter_count--;
	return true;
}

void patience_earn(struct patience *patience, uint64_t spared_bytes)
{
	settle(patience);
	add(patience, (int64_t)(spared_bytes / SPARED_BYTES_PER_US));
}
