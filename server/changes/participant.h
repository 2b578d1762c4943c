/* This target's part in changes that other daemons coordinate. */
#pragma once

#include "server/net/call.h"

/* Holds again what an earlier run had prepared. */
void prepared_resume(void);

/* Asks about the changes that have been prepared for long, and lets go of abandoned ones. */
void prepared_inquire(void);

void prepared_for_each(void (*visit)(void *context, const struct plan *plan), void *context);

/* For repair: lets go of a change without its coordinator's word. */
void prepared_give_up(uint64_t id);

handler handle_prepare;
handler handle_commit;
handler handle_abort;
