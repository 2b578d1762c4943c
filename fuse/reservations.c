/* A home knows one reservation of each mount, so files go there before the next is asked for. */
#include "fuse/reservations.h"

#include "common/base/clock.h"
#include "fuse/held.h"
#include "fuse/nodes.h"
#include "fuse/polls.h"

#define REFUSED_FOR_US 50000

static struct reservation {
	atomic_bool is_in_use; /* by a thread, which alone looks at the rest */
	uint64_t first, next, end;
	uint64_t moment; /* a daemon that has started since may have lost it */
	uint64_t refused_part, refused_until_us;
} reservations[TARGETS_MAX];

static bool has_number(const struct reservation *own, uint64_t part)
{
	return own->next < own->end && own->moment >= polls_lost_at(part);
}

static bool ask(struct reservation *own, uint64_t part)
{
	struct asked asked = nodes_ask(part);
	bool renews = !has_number(own, part);
	struct reservation_reply reply;

	if (renews)
		own->end = 0;
	if ((renews && held_deliver_all(inode_home(part)) != 0) ||
	    small_files_reserve(mount.client, part, renews ? own->first : 0, &reply) != 0)
		return false;
	if (reply.first != own->first) {
		own->first = own->next = reply.first;
		own->end = reply.first + reply.count;
		own->moment = asked.moment;
	}
	nodes_put_files_lease(&reply.directory, asked);
	return has_number(own, part) && nodes_may_hold_files(part);
}

/* A thread that finds another at work does not wait for it: an ordinary create is as good. */
bool reservations_begin_file(uint64_t part, uint64_t *number)
{
	struct reservation *own = &reservations[inode_home(part)];

	/* A daemon that comes back from a power cut would refuse the number. */
	if (polls_are_failing(part) || atomic_exchange(&own->is_in_use, true))
		return false;

	bool is_ready = has_number(own, part) && nodes_may_hold_files(part);

	if (!is_ready && (own->refused_part != part || clock_us() >= own->refused_until_us)) {
		is_ready = ask(own, part);
		own->refused_part = is_ready ? 0 : part;
		own->refused_until_us = clock_us() + REFUSED_FOR_US;
	}
	if (is_ready)
		*number = own->next++;
	else
		reservations_end_file(part);
	return is_ready;
}

void reservations_end_file(uint64_t part)
{
	reservations[inode_home(part)].is_in_use = false;
}
