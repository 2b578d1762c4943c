/* What a mount needs to make files without asking: inode numbers of its own, and a directory's
 * lease on writes. */
#pragma once

#include "server/net/call.h"

/* Returns 0 if the session may make an inode with this number, or -ESTALE. */
MUST_CHECK int reservations_check(const struct session *session, uint64_t number);

/* Recalls the leases that have had their time, so that whoever comes later need not wait. */
void reservations_retire_leases(void);

/* Commits. */
void reservations_drop_session(const struct session *session);

/* After a power cut: adds to the batch that the numbers without an inode are lost. */
void reservations_give_up(void);

handler handle_reserve;
