/* A table with one place for each hash of a directory. */
#include "server/metadata/create_leases.h"

#include "common/base/clock.h"
#include "server/metadata/holds.h"
#include "server/runtime/this_daemon.h"
#include "server/sessions/sessions.h"

#define CLAIM_US 5000
#define CLAIMS_MAX 1024

static struct claim {
	uint64_t directory;
	uint64_t client;
	uint64_t first_sequence; /* no entry was added by an earlier request of the client's */
	bool ended;
	uint64_t made_us; /* when the client last made an entry */
	uint64_t promised_until_us;
} claims[CLAIMS_MAX];

static struct claim *place_of(uint64_t directory)
{
	return &claims[directory % CLAIMS_MAX];
}

static bool is_claimant(const struct claim *claim, const struct call *call)
{
	return call->session && call->session->client == claim->client &&
	       call->frame.sequence >= claim->first_sequence;
}

static int wait_until(struct call *call, uint64_t time_us)
{
	/* A predecessor's promises have to run out too. */
	if (clock_us() >= MAX(time_us, (self.started_ms + 1) * 1000 + CLAIM_US))
		return 0;
	call->culprit = self.target;
	return STATUS_LATER;
}

static int end_claim(struct call *call, uint64_t directory)
{
	struct claim *claim = place_of(directory);

	if (claim->directory != directory)
		return wait_until(call, 0);
	claim->ended = true;
	return wait_until(call, claim->promised_until_us);
}

/* An unfinished change may be about to add an entry to a directory that is empty now. */
static bool may_be_claimed(const struct inode *directory)
{
	return directory->entry_count == 0 &&
	       hold_check_entry(directory->number, NULL, &(uint32_t){0}) == 0;
}

int claim_admit_entry(struct call *call, const struct inode *directory)
{
	struct claim *claim = place_of(directory->number);

	if (claim->directory != directory->number && call->session && may_be_claimed(directory) &&
	    clock_us() >= claim->promised_until_us)
		*claim = (struct claim){directory->number, call->session->client,
					call->frame.sequence};
	if (claim->directory == directory->number && is_claimant(claim, call))
		return wait_until(call, 0);
	return end_claim(call, directory->number);
}

int claim_admit_removal(struct call *call, uint64_t directory)
{
	return end_claim(call, directory);
}

void claim_renew(struct call *call)
{
	struct claim *claim = place_of(call->request.inode);
	uint64_t now_us = clock_us();

	if (claim->directory != call->request.inode || claim->ended || !is_claimant(claim, call))
		return;
	/* A client that makes files slowly would gain nothing for what its rivals lose. */
	if (now_us - claim->made_us < CLAIM_US) {
		claim->promised_until_us = now_us + CLAIM_US;
		call->reply.node.claim = (struct claim_reply){CLAIM_US, claim->first_sequence};
	}
	claim->made_us = now_us;
}

void claims_clear(void)
{
	memset(claims, 0, sizeof(claims));
}
