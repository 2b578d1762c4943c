/* Create leases, which spare a client the lookup before each create. A client that has added every
 * entry of a directory, and is adding more, is promised that for CREATE_LEASE_US nobody else will.
 * So it can tell by itself that a name is missing, and yet a name made elsewhere opens at once.
 *
 * Nothing is ever recalled. A rival waits until the promise runs out, and ends the lease for good.
 * Kept in memory only. */
#pragma once

#include "server/net/call.h"

/* Before a call adds an entry to a directory. Returns 0 or STATUS_LATER. */
MUST_CHECK int create_lease_admit_entry(struct call *call, const struct inode *directory);

/* Before a directory is removed, after which its name may lead to another. Likewise. */
MUST_CHECK int create_lease_admit_removal(struct call *call, uint64_t directory);

/* After a MAKE, and after its result has been stored: makes the promise, if the client has earned
 * it. */
void create_lease_renew(struct call *call);

/* For changes that no call is admitted for. No promise may be running. */
void create_leases_clear(void);
