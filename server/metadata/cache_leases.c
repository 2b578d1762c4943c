/* Each lease is in its holder's table and in its inode's list. A recalled one stays until it is
 * answered, or its holder's term runs out. Until then that holder gets no other on the inode. */
#include "server/metadata/cache_leases.h"

#include "common/base/clock.h"
#include "layout/containers/list.h"
#include "server/metadata/contention.h"
#include "server/metadata/holds.h"
#include "server/metadata/open_files.h"

#define LEASES_MAX (160 * KIB)
#define LEASES_WANTED_MAX (128 * KIB) /* past this, the oldest are recalled */
#define EVICTIONS_AT_ONCE 512
#define SERIES_GAP_MS 50
#define RECALLS_AHEAD_MAX 256U

struct leased_inode {
	uint64_t number;
	struct cache_lease *leases;
	bool is_file;
	uint32_t attribute_holders, write_holders;
	struct hash_link hashed;
};

struct cache_lease {
	struct leased_inode *inode;
	struct holder *holder;
	uint32_t kinds;
	uint32_t inherited_kinds; /* that it was taken to have from the predecessor */
	struct pending_recall *recall;
	struct cache_lease *prev, *next;
	struct hash_link hashed;
};

struct pending_recall {
	struct recall recall;
	uint64_t first_id; /* an answer to any earlier one is stale */
	struct pending_recall *prev, *next;
};

static struct hash leased_inodes;
static size_t lease_count, recall_count;

static struct leased_inode *find_inode(uint64_t number)
{
	return hash_find(&leased_inodes, &number, sizeof(number));
}

static struct cache_lease *find_lease(const struct holder *holder, uint64_t number)
{
	return holder ? hash_find(&holder->leases, &number, sizeof(number)) : NULL;
}

static void put_last(struct cache_lease *lease)
{
	hash_add(&lease->holder->leases, &lease->hashed, lease, &lease->inode->number,
		 sizeof(lease->inode->number));
}

/* Returns NULL if the table is full. */
static struct cache_lease *lease_new(struct holder *holder, uint64_t number)
{
	if (lease_count == LEASES_MAX)
		return NULL;

	struct cache_lease *lease = allocate(sizeof(*lease));

	*lease = (struct cache_lease){find_inode(number), holder};
	if (!lease->inode) {
		lease->inode = allocate(sizeof(*lease->inode));
		lease->inode->number = number;
		HASH_ADD(&leased_inodes, lease->inode, number);
	}
	DL_APPEND(lease->inode->leases, lease);
	put_last(lease);
	lease_count++;
	return lease;
}

static void set_kinds(struct cache_lease *lease, uint32_t kinds)
{
	struct leased_inode *inode = lease->inode;

	inode->attribute_holders += !!(kinds & CACHE_ATTRIBUTES);
	inode->attribute_holders -= !!(lease->kinds & CACHE_ATTRIBUTES);
	inode->write_holders += !!(kinds & CACHE_WRITES);
	inode->write_holders -= !!(lease->kinds & CACHE_WRITES);
	lease->kinds = kinds;
	if (!lease->recall)
		return;
	condition_broadcast(&hold_released);
	lease->recall->recall.kinds &= kinds;
	if (lease->recall->recall.kinds)
		return;
	DL_DELETE(lease->holder->recalls, lease->recall);
	free(lease->recall);
	lease->recall = NULL;
	lease->holder->recall_count--;
	recall_count--;
}

static void lease_free(struct cache_lease *lease)
{
	struct leased_inode *inode = lease->inode;

	set_kinds(lease, 0);
	hash_remove(&lease->holder->leases, &lease->hashed);
	DL_DELETE(inode->leases, lease);
	free(lease);
	lease_count--;
	if (inode->leases)
		return;
	hash_remove(&leased_inodes, &inode->hashed);
	free(inode);
}

static void release(struct cache_lease *lease, uint32_t kinds)
{
	set_kinds(lease, lease->kinds & ~kinds);
	if (!lease->kinds && !(lease->inherited_kinds && holders_are_inherited()))
		lease_free(lease);
}

static void recall(struct cache_lease *lease, uint32_t kinds, bool is_urgent)
{
	struct holder *holder = lease->holder;
	struct pending_recall *pending = lease->recall;

	kinds &= lease->kinds;
	if (!kinds || (pending && !(kinds & ~pending->recall.kinds) &&
		       pending->recall.is_urgent >= is_urgent))
		return;
	if (pending) {
		DL_DELETE(holder->recalls, pending);
	} else {
		pending = lease->recall = allocate(sizeof(*pending));
		pending->first_id = holder->last_recall_id + 1;
		holder->recall_count++;
		recall_count++;
	}
	pending->recall = (struct recall){++holder->last_recall_id, lease->inode->number,
					  pending->recall.kinds | kinds,
					  pending->recall.is_urgent || is_urgent};
	DL_APPEND(holder->recalls, pending);
	condition_broadcast(holder_condition(holder->client));
}

/* Whoever removes file after file that a mount has seen will likely go on to those that it saw
 * next. So those are recalled too, the more the longer the series lasts. */
static void recall_ahead(const struct cache_lease *lease)
{
	struct holder *holder = lease->holder;
	bool is_series = clock_ms() - holder->name_recalled_ms < SERIES_GAP_MS;
	struct cache_lease *next = hash_next(&lease->hashed);

	holder->name_recalled_ms = clock_ms();
	holder->recalls_ahead =
		is_series ? MIN(2 * holder->recalls_ahead + 1, RECALLS_AHEAD_MAX) : 0;
	for (uint32_t i = 0; next && i < holder->recalls_ahead;
	     i++, next = hash_next(&next->hashed))
		if (next->inode->is_file)
			recall(next, CACHE_ATTRIBUTES | CACHE_NAMES, false);
}

static size_t count_kept(const struct holder *holder)
{
	return holder->leases.count - holder->recall_count;
}

/* From the holder that keeps most. */
static void evict_some(void)
{
	struct holder *holder, *most = hash_first(&holders);

	HASH_FOREACH(&holders, holder)
		most = count_kept(holder) > count_kept(most) ? holder : most;
	for (size_t i = MIN(EVICTIONS_AT_ONCE, most->leases.count); i > 0; i--) {
		struct cache_lease *lease = hash_take_first(&most->leases);

		put_last(lease);
		recall(lease, lease->kinds & ~(uint32_t)(CACHE_WRITES | CACHE_END), false);
		if (!lease->kinds)
			release(lease, 0);
	}
}

/* Those on which nothing else is under way, or about to be. Clients of the library take no leases,
 * so what they may do counts for as long as they have the file open. */
static uint32_t grantable(const struct session *session, const struct inode *inode, uint32_t own)
{
	const struct leased_inode *leased = find_inode(inode->number);
	const struct open_file *file = open_file_find(inode->number);
	uint32_t kinds = CACHE_KINDS & ~contention_kinds(inode->number, session->client), unused;

	if (hold_check_inode(inode->number, &unused) != 0)
		return 0;
	if (inode->links == 0)
		kinds &= ~(uint32_t)CACHE_NAMES;
	if (hold_check_entry(inode->number, NULL, &unused) != 0 ||
	    (leased && leased->write_holders > !!(own & CACHE_WRITES)) ||
	    (file && file->unleased.writing > 0) ||
	    ((inode->flags & INODE_WRITING) && sessions_in_grace()))
		kinds &= ~(uint32_t)CACHE_ATTRIBUTES;
	if ((file ? file->unleased.reading > 0 : !S_ISDIR(inode->mode)) ||
	    (leased && leased->attribute_holders > !!(own & CACHE_ATTRIBUTES)))
		kinds &= ~(uint32_t)CACHE_WRITES;
	if (S_ISDIR(inode->mode) && !(kinds & CACHE_ATTRIBUTES))
		kinds &= ~(uint32_t)CACHE_WRITES;
	if (!file || !(kinds & CACHE_WRITES) || (inode->flags & INODE_UNSETTLED) ||
	    open_file_handles_of_others(file, session).writing > 0 || sessions_in_grace())
		kinds &= ~(uint32_t)CACHE_END;
	return kinds;
}

void cache_leases_grant(const struct session *session, struct inode *inode, uint32_t kinds)
{
	struct holder *holder = session ? holder_find(session->client) : NULL;

	if (holder && lease_count - recall_count > LEASES_WANTED_MAX)
		evict_some();

	struct cache_lease *lease = find_lease(holder, inode->number);
	uint32_t own = lease ? lease->kinds : 0;

	if (!holder || (lease && lease->recall))
		return;
	uint32_t added = kinds & ~own ? kinds & grantable(session, inode, own) : 0;
	if (added && !lease)
		lease = lease_new(holder, inode->number);
	if (!lease)
		return;
	set_kinds(lease, own | added);
	lease->inode->is_file = S_ISREG(inode->mode);
	inode->flags |= lease->kinds & kinds;
}

/* What the predecessor granted is not known, so its holders are asked for all, once for each inode.
 * Returns false if the table has no room for that. */
static bool inherit(uint64_t number, uint32_t kinds, uint64_t spared_client)
{
	struct holder *holder;

	HASH_FOREACH(&holders, holder) {
		if (!holder->is_inherited || holder->client == spared_client)
			continue;

		struct cache_lease *lease = find_lease(holder, number);

		if (!lease && !(lease = lease_new(holder, number)))
			return false;
		set_kinds(lease, lease->kinds | (kinds & ~lease->inherited_kinds));
		lease->inherited_kinds |= kinds;
	}
	return true;
}

/* Returns whether any has to be waited for. */
static bool recall_from_others(uint64_t number, uint32_t kinds, uint64_t spared_client)
{
	bool must_wait = holders_are_inherited() && !inherit(number, kinds, spared_client);
	const struct leased_inode *inode = find_inode(number);
	struct cache_lease *lease;

	DL_FOREACH(inode ? inode->leases : NULL, lease) {
		if (lease->holder->client == spared_client || !(lease->kinds & kinds))
			continue;
		bool is_news = !lease->recall || !lease->recall->recall.is_urgent;

		recall(lease, kinds, true);
		if (is_news && inode->is_file && (kinds & CACHE_NAMES))
			recall_ahead(lease);
		must_wait |= !holder_has_lapsed(lease->holder);
	}

	enum conflict conflict =
		inode && !inode->is_file ? CONFLICT_ON_DIRECTORY : CONFLICT_ON_FILE;

	contention_note(number, kinds, spared_client, must_wait ? conflict : CONFLICT_NONE);
	return must_wait;
}

static uint64_t client_of(const struct call *call)
{
	if (call->session)
		return call->session->client;
	return call->request.operation == OP_PREPARE ? call->request.change->client : 0;
}

static int later_unless(bool is_admitted, struct call *call)
{
	if (is_admitted)
		return 0;
	call->blocked_on = this_daemon.target;
	return STATUS_LATER;
}

static int admit(struct call *call, uint64_t inode, uint32_t kinds, uint64_t spared_client)
{
	bool is_free = !recall_from_others(inode, kinds, spared_client);

	return later_unless((!(kinds & CACHE_ATTRIBUTES) || contention_end_steps(inode)) && is_free,
			    call);
}

int cache_leases_admit(struct call *call, uint64_t inode, uint32_t kinds)
{
	return admit(call, inode, kinds, client_of(call));
}

int cache_leases_admit_against_all(struct call *call, uint64_t inode, uint32_t kinds)
{
	return admit(call, inode, kinds, 0);
}

bool cache_leases_have_other_writer(uint64_t inode, uint64_t client)
{
	const struct leased_inode *leased = find_inode(inode);
	const struct cache_lease *lease;
	const struct holder *holder;

	DL_FOREACH(leased && leased->write_holders ? leased->leases : NULL, lease)
		if ((lease->kinds & CACHE_WRITES) && lease->holder->client != client)
			return true;
	if (!holders_are_inherited())
		return false;
	HASH_FOREACH(&holders, holder) {
		lease = find_lease(holder, inode);
		if (holder->is_inherited && holder->client != client &&
		    !(lease && (lease->inherited_kinds & CACHE_WRITES)))
			return true;
	}
	return false;
}

int cache_leases_admit_entry(struct call *call, uint64_t directory)
{
	bool is_free =
		!recall_from_others(directory, CACHE_ATTRIBUTES | CACHE_WRITES, client_of(call));

	return later_unless(is_free && contention_admit_entry(directory, client_of(call)), call);
}

void cache_leases_recall(uint64_t inode, uint32_t kinds, uint64_t spared_client)
{
	recall_from_others(inode, kinds, spared_client);
}

void cache_leases_retire(uint64_t inode, uint32_t kinds, uint64_t client)
{
	struct cache_lease *lease = find_lease(holder_find(client), inode);

	if (lease)
		recall(lease, kinds, false);
}

void cache_leases_release(uint64_t inode, uint32_t kinds, uint64_t client)
{
	struct cache_lease *lease = find_lease(holder_find(client), inode);

	if (lease)
		release(lease, kinds);
}

/* A lease that is being recalled stays until the answer. */
void cache_leases_forget(uint64_t number)
{
	const struct leased_inode *inode = find_inode(number);
	struct cache_lease *lease, *next;

	DL_FOREACH_SAFE(inode ? inode->leases : NULL, lease, next)
		if (!lease->recall)
			lease_free(lease);
}

bool cache_leases_list_recalls(const struct holder *holder, uint64_t after_id, struct codec *output)
{
	struct pending_recall *pending = holder->recalls ? holder->recalls->prev : NULL;

	if (!pending || pending->recall.id <= after_id)
		return true;
	while (pending != holder->recalls && pending->prev->recall.id > after_id)
		pending = pending->prev;
	for (size_t count = 0; pending && count < RECALLS_MAX; pending = pending->next, count++)
		codec_recall(output, &pending->recall);
	return !pending;
}

void cache_leases_take_answer(struct holder *holder, struct recall answer)
{
	struct cache_lease *lease = find_lease(holder, answer.inode);

	if (lease && lease->recall && answer.id >= lease->recall->first_id)
		release(lease, answer.kinds & lease->recall->recall.kinds);
}

void cache_leases_end_holder(struct holder *holder)
{
	while (holder->leases.count > 0)
		lease_free(hash_first(&holder->leases));
	holder_free(holder);
}

void cache_leases_expire(void)
{
	struct holder *holder, *next;

	HASH_FOREACH_SAFE(&holders, holder, next)
		if (holder_has_lapsed(holder))
			cache_leases_end_holder(holder);
}
