/* How long windows may wait for company. Sharing a pass earns that time and waiting spends it, so a
 * slow client cannot set the pace of a fast one. */
#pragma once

#include "server/loop/fiber.h"

uint64_t patience_left_us(void);

/* Like condition_wait(), for as long as patience lasts. Returns false if there was none. */
bool patience_wait(struct condition *condition, uint64_t timeout_us);

/* A shared pass has spared the daemon another over this many bytes. */
void patience_earn(uint64_t spared_bytes);
