/* Opening and closing, and what those mean for an inode. */
#pragma once

#include "server/sessions/sessions.h"

/* Closes the handles of a client that did not do so itself. */
void opens_drop_session(struct session *session);

/* Returns 0 if a grant on one of this target's files still holds, -EACCES, or STATUS_LATER. */
MUST_CHECK int opens_check_grant(struct grant grant);

handler handle_open;
handler handle_close;
handler handle_check_ticket;
