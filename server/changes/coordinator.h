/* The one mechanism for every change to names and attributes, on one target or on several. */
#pragma once

#include "server/changes/plan.h"
#include "server/net/call.h"

/* Carries out a plan, and stores the call's reply with it. A node reply is first brought up to date
 * with what the plan leaves on this target. vet, if not NULL, may still refuse the change once all
 * its steps are held. Waits, unless all steps are on this target's names and there is no vet.
 *
 * STATUS_LATER may also mean that the change is decided but not finished; the stored reply then
 * keeps the call from running again.
 *
 * A call without a session stands for this daemon itself, and has no reply. */
MUST_CHECK int change_run(struct call *call, const struct plan *plan, handler *vet);

/* Returns 0, or STATUS_LATER while the change that a call asked for earlier is not finished. */
MUST_CHECK int change_check_finished(struct call *call);

/* Goes on with the changes that an earlier run had decided. */
void changes_resume(void);

void changes_for_each(void (*visit)(void *context, const struct plan *plan), void *context);

handler handle_inquire;
