/* A daemon's side of fencing: a change takes effect only while its client's lease is sure to last.
 * The client says for how long that is, on this daemon's clock, which runs on while it is stopped.
 */
#pragma once

#include "server/net/call.h"

/* Returns 0, or STATUS_LATER if the call's deadline has passed; its client then sends it again, if
 * it still has the lease. Nothing that others could see may wait between this and the change. */
MUST_CHECK int fencing_check(struct call *call);

/* A write may take longer than a lease, so past its deadline the file's home is asked for another.
 * Returns 0 or STATUS_LATER. Waits, so the object must not be locked. */
MUST_CHECK int fencing_extend(struct call *call);

handler handle_check_lease;
