/* A table with one place for each hash of a directory. */
#include "server/metadata/create_leases.h"

#include "common/base/clock.h"
#include "server/metadata/holds.h"
#include "server/runtime/this_daemon.h"
#include "server/sessions/sessions.h"

#define CREATE_LEASE_US 5000
#define CREATE_LEASES_MAX 1024

static struct create_lease {
	uint64_t directory;
	uint64_t client;
	uint64_t first_sequence; /* no entry was added by an earlier request of the client's */
	bool ended;
	uint64_t made_us; /* when the client last made an entry */
	uint64_t promised_until_us;
} create_leases[CREATE_LEASES_MAX];

static struct create_lease *place_of(uint64_t directory)
{
	return &create_leases[directory % CREATE_LEASES_MAX];
}

static bool is_holder(const struct create_lease *create_lease, const struct call *call)
{
	return call->session && call->session->client == create_lease->client &&
	       call->frame.sequence >= create_lease->first_sequence;
}

static int wait_until(struct call *call, uint64_t time_us)
{
	/* A predecessor's promises have to run out too. */
	if (clock_us() >= MAX(time_us, (this_daemon.started_ms + 1) * 1000 + CREATE_LEASE_US))
		return 0;
	call->blocked_on = this_daemon.target;
	return STATUS_LATER;
}

static int end_lease(struct call *call, uint64_t directory)
{
	struct create_lease *create_lease = place_of(directory);

	if (create_lease->directory != directory)
		return wait_until(call, 0);
	create_lease->ended = true;
	return wait_until(call, create_lease->promised_until_us);
}

/* An unfinished change may be about to add an entry to a directory that is empty now. */
static bool may_be_leased(const struct inode *directory)
{
	return directory->entry_count == 0 &&
	       hold_check_entry(directory->number, NULL, &(uint32_t){0}) == 0;
}

int create_lease_admit_entry(struct call *call, const struct inode *directory)
{
	struct create_lease *create_lease = place_of(directory->number);

	if (create_lease->directory != directory->number && call->session &&
	    may_be_leased(directory) && clock_us() >= create_lease->promised_until_us)
		*create_lease = (struct create_lease){directory->number, call->session->client,
						      call->frame.sequence};
	if (create_lease->directory == directory->number && is_holder(create_lease, call))
		return wait_until(call, 0);
	return end_lease(call, directory->number);
}

int create_lease_admit_removal(struct call *call, uint64_t directory)
{
	return end_lease(call, directory);
}

void create_lease_renew(struct call *call)
{
	struct create_lease *create_lease = place_of(call->request.inode);
	uint64_t now_us = clock_us();

	if (create_lease->directory != call->request.inode || create_lease->ended ||
	    !is_holder(create_lease, call))
		return;
	/* A client that makes files slowly would gain nothing for what its rivals lose. */
	if (now_us - create_lease->made_us < CREATE_LEASE_US) {
		create_lease->promised_until_us = now_us + CREATE_LEASE_US;
		call->reply.node.create_lease =
			(struct create_lease_reply){CREATE_LEASE_US, create_lease->first_sequence};
	}
	create_lease->made_us = now_us;
}

void create_leases_clear(void)
{
	memset(create_leases, 0, sizeof(create_leases));
}
