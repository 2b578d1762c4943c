/* How long a file's windows may wait for company. Sharing a pass earns that time and waiting spends
 * it, so waiting for a slow client costs little more than sharing has spared. */
#pragma once

#include "server/loop/fiber.h"

struct wait_budget;

struct wait_budget *wait_budget_of(uint64_t inode);

uint64_t wait_budget_left_us(struct wait_budget *wait_budget);

/* Like condition_wait(), for as long as the budget lasts. Returns false if there was none. */
bool wait_budget_wait(struct wait_budget *wait_budget, struct condition *condition,
		      uint64_t timeout_us);

/* A shared pass has spared the daemon another over this many bytes. */
void wait_budget_earn(struct wait_budget *wait_budget, uint64_t spared_bytes);
