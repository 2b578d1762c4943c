/* How long a file's windows may wait for company. Sharing a pass earns that time and waiting spends
 * it, so waiting for a slow client costs little more than sharing has spared. */
#pragma once

#include "server/loop/fiber.h"

struct patience;

struct patience *patience_of(uint64_t inode);

uint64_t patience_left_us(struct patience *patience);

/* Like condition_wait(), for as long as patience lasts. Returns false if there was none. */
bool patience_wait(struct patience *patience, struct condition *condition, uint64_t timeout_us);

/* A shared pass has spared the daemon another over this many bytes. */
void patience_earn(struct patience *patience, uint64_t spared_bytes);
