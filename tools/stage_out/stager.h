/* The thread of one copier that carries out a store's rules, round after round. */
#pragma once

#include "tools/support/copier.h"

/* The store must outlive the process. Returns 0 or a negative errno. */
MUST_CHECK int stager_start(const struct store *store);

/* Takes any task but COPIER_RANGE, and never waits for it. */
void stager_ask(enum copier_task task, struct stage_out_report *report);

/* Whether a round goes on long after it was cancelled. Only the end of the process stops that. For
 * the thread that calls stager_ask(). */
bool stager_is_stuck(void);
