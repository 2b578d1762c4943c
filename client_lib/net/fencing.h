/* A client's side of fencing. Each request that changes something carries a deadline, on the clock
 * of the daemon that it goes to, until which the lease that it depends on is sure to last. */
#pragma once

#include "client_lib/net/link.h"

/* Why a call failed whose lease has ended. It never goes over the wire. */
#define LEASE_LOST (-ENOLINK)

/* The lease under which a file was opened, at its home. */
struct file_lease {
	uint64_t session;
	atomic_bool lost; /* the home no longer knows this client's handles on the file */
};

/* Which lease a request depends on: that of the file through which it is made, or else the one
 * under which it is first sent. */
struct fence {
	struct link *home; /* of the request's inode */
	const struct file_lease *file;
	struct lease_reply first;
	bool has_locked; /* under that first lease */
};

bool fence_is_lost(const struct fence *fence);

/* Whether a deadline can be given on a connection. If not, a new one's handshake mends that. */
bool fence_knows_clock(struct link *link, const struct channel *channel);

/* For a request that is about to be sent. Returns 0, LEASE_LOST, or STATUS_LATER if a lease has to
 * be renewed first. */
MUST_CHECK int fence_deadline(struct fence *fence, struct link *link, const struct channel *channel,
			      uint32_t *deadline);
