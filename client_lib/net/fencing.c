/* Turns the end of a lease, on the client's clock, into a time on a daemon's. Every estimate errs
 * on the early side: a lease counts from when its renewal was sent, and a reading of a daemon's
 * clock from when it was received. */
#include "client_lib/net/fencing.h"

#include "common/base/clock.h"

static bool has_ended(const struct fence *fence, struct lease_reply terms)
{
	if (fence->file)
		return fence->file->lost || terms.session != fence->file->session;
	/* A restarted daemon is only sure to remember the clients that it has granted a lock. */
	return terms.session != fence->first.session &&
	       (fence->has_locked || terms.run == fence->first.run);
}

bool fence_is_lost(const struct fence *fence)
{
	return has_ended(fence, link_lease(fence->home).terms);
}

/* The rest is left for the request to get there. */
static bool is_fresh(struct lease lease)
{
	return clock_us() - lease.renewed_us < lease.terms.lease_ms * 1000ULL / 2;
}

static bool knows_clock(struct lease lease, const struct channel *channel)
{
	return is_fresh(lease) && lease.terms.run == channel->run;
}

bool fence_knows_clock(struct link *link, const struct channel *channel)
{
	return knows_clock(link_lease(link), channel);
}

int fence_deadline(struct fence *fence, struct link *link, const struct channel *channel,
		   uint32_t *deadline)
{
	struct lease home = link_lease(fence->home), there = link_lease(link);

	if (has_ended(fence, home.terms))
		return LEASE_LOST;
	if (!is_fresh(home) || !knows_clock(there, channel))
		return STATUS_LATER;

	int64_t end_ms = (int64_t)(home.renewed_us / 1000 + lease_trusted_ms(home.terms.lease_ms));
	int64_t end_there_ms =
		(int64_t)there.terms.clock_ms + (end_ms - (int64_t)(there.received_us / 1000));

	fence->first = home.terms;
	fence->has_locked = home.locking_session == home.terms.session;
	/* A daemon that does not show its clock takes no deadlines. */
	*deadline = there.terms.clock_ms ? (uint32_t)MAX(end_there_ms / DEADLINE_UNIT_MS, 1) : 0;
	return 0;
}
