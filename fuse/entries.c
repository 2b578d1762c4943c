/* The mount trusts a name under its directory's lease, or under its inode's lease on names. Only
 * the second lets the kernel keep it. So a create elsewhere takes no name from the kernel, which
 * would detach working directories, and a removal takes only the one. */
#include "fuse/entries.h"

#include "common/base/clock.h"
#include "fuse/node_table.h"
#include "fuse/polls.h"
#include "layout/containers/list.h"
#include "layout/parts.h"

#include <string.h>

/* Two mounts that take names from each other's kernels can each hold the lock that the other needs,
 * until those names expire. So where that may happen, they expire soon. */
#define HASTY_FOR_US 10000000
#define HASTY_SHOW_US 10000

#define LOOKUPS_BEFORE_LISTING 3
#define ENTRIES_FOR_A_LOOKUP 128 /* each so many put the listing off by one more */
#define LISTED_ENTRIES_MAX 32768

static uint64_t lease_of(const struct node *directory)
{
	return directory && node_trust_us(directory, directory->attributes_lease)
		       ? directory->attributes_lease
		       : 0;
}

/* The directory, or its part, whose lease covers a name. */
static struct node *holder_of(uint64_t directory, const char *name)
{
	return node_find(parts_find(mount.client, directory, name));
}

static bool is_under_directory(const struct entry *entry)
{
	return entry->directory_lease && entry->directory_lease == lease_of(node_find(entry->part));
}

static uint64_t names_trust_us(const struct entry *entry)
{
	return entry->node && entry->names_lease == entry->node->names_lease
		       ? node_trust_us(entry->node, entry->names_lease)
		       : 0;
}

static bool has_current_count(const struct node *holder)
{
	return lease_of(holder) && holder->is_current && !inode_has_parts(&holder->inode);
}

bool entries_find(uint64_t directory, const char *name, struct referent *referent)
{
	struct node *parent = node_lock(directory);
	const struct node *holder = holder_of(directory, name);
	const struct entry *entry = entry_find(directory, name);
	bool is_trusted = entry && (is_under_directory(entry) || names_trust_us(entry));
	bool is_known = is_trusted || (!parent->changes_under_way && has_current_count(holder) &&
				       holder->known_count == holder->inode.entry_count);

	*referent = is_trusted && entry->node ? (struct referent){entry->node->number, entry->type}
					      : (struct referent){0};
	node_unlock(parent);
	return is_known;
}

bool entries_are_worth_listing(uint64_t directory, const char *name)
{
	struct node *parent = node_lock(directory);
	struct node *holder = holder_of(directory, name);
	uint64_t count = holder ? holder->inode.entry_count : 0;
	bool is_worth =
		has_current_count(holder) &&
		count * MAX(holder->inode.part_count, 1) <= LISTED_ENTRIES_MAX &&
		holder->asked_count >= LOOKUPS_BEFORE_LISTING - 1 + count / ENTRIES_FOR_A_LOOKUP;

	if (holder)
		holder->asked_count = is_worth ? 0 : holder->asked_count + 1;
	node_unlock(parent);
	return is_worth;
}

uint64_t entries_directory_of(uint64_t number)
{
	struct node *node = node_lock(number);
	uint64_t directory = node->entries ? node->entries->key.directory : 0;

	node_unlock(node);
	return directory;
}

/* A lease covers the answer if it was there before the question, or came with the answer. */
static uint64_t lease_before(uint64_t lease, struct asked asked)
{
	return lease <= asked.moment ? lease : 0;
}

static struct entry *put(struct entry_name at, struct referent referent, struct asked asked,
			 bool is_leased)
{
	const struct node *holder = holder_of(at.directory, at.name);
	struct node *node = referent.inode ? node_find(referent.inode) : NULL;
	struct entry *entry = entry_point(at.directory, at.name, node, referent.type);

	if (holder && (node || !referent.inode)) {
		entry->part = holder->number;
		entry_set_directory_lease(entry, lease_before(holder->attributes_lease, asked));
	}
	if (node && is_leased &&
	    MAX(node->recalled_at, polls_lost_at(node->number)) <= asked.moment)
		entry->names_lease = node->names_lease;
	else if (node)
		entry->names_lease = lease_before(node->names_lease, asked);
	return entry;
}

/* Returns with the table locked, and with a node for the referent. */
static struct node *lock_for(uint64_t directory, struct referent referent)
{
	return node_lock(referent.inode ? referent.inode : directory);
}

void entries_put(uint64_t directory, const char *name, struct referent referent, struct asked asked,
		 bool is_leased)
{
	struct node *locked = lock_for(directory, referent);
	const struct node *parent = node_find(directory);
	const struct entry *known = entry_find(directory, name);
	bool is_covered = lease_before(lease_of(holder_of(directory, name)), asked);

	/* An answer that may be old must not displace what the kernel has. */
	if (parent && parent->changed_at <= asked.moment && !parent->changes_under_way &&
	    (is_covered || (referent.inode && (!known || !names_trust_us(known)) &&
			    (!known || known->node == locked || !known->shown_until_us))))
		put((struct entry_name){directory, name}, referent, asked, is_leased);
	node_unlock(locked);
}

double entries_show(uint64_t directory, const char *name, uint64_t number)
{
	struct node *node = node_lock(number);
	const struct node *parent = node_find(directory);
	struct entry *entry = entry_find(directory, name);
	double seconds = 0;

	if (entry && entry->node == node) {
		if (is_under_directory(entry))
			entry->names_lease = node->names_lease;

		uint64_t trust_us = names_trust_us(entry);

		if (parent && parent->hasty_until_us && clock_us() < parent->hasty_until_us)
			trust_us = MIN(trust_us, HASTY_SHOW_US);
		seconds = node_show_for(trust_us, &entry->shown_until_us);
	}
	node_unlock(node);
	return seconds;
}

uint64_t entries_version(uint64_t directory)
{
	struct node *parent = node_lock(directory);
	uint64_t lease = parent->changes_under_way ? 0 : lease_of(parent);
	uint64_t version = lease ? MAX(lease, parent->changed_at) : 0;

	for (uint32_t i = parts_count(mount.client, directory); version && i > 0; i--) {
		lease = lease_of(node_find(part_number(directory, i - 1)));
		version = lease ? MAX(version, lease) : 0;
	}
	node_unlock(parent);
	return version;
}

void entries_begin_change(uint64_t directory, const char *name)
{
	struct node *parent = node_lock(directory);
	struct entry *entry = entry_find(directory, name);

	parent->changes_under_way++;
	parent->changed_at = moment_next();
	if (entry) {
		entry_set_directory_lease(entry, 0);
		entry->names_lease = 0;
	}
	node_unlock(parent);
}

static void end_change(uint64_t number)
{
	struct node *directory = node_lock(number);

	directory->changes_under_way--;
	directory->changed_at = moment_next();
	node_unlock(directory);
}

void entries_end_change(uint64_t directory, const char *name, struct referent now,
			struct asked asked, bool is_leased)
{
	struct node *locked = lock_for(directory, now);

	put((struct entry_name){directory, name}, now, asked, is_leased);
	node_unlock(locked);
	end_change(directory);
}

void entries_fail_change(uint64_t directory, const char *name, int error)
{
	node_table_lock();

	const struct entry *entry = entry_find(directory, name);
	uint64_t inode = entry && entry->node ? entry->node->number : 0;

	node_table_unlock();
	if (inode)
		nodes_note_failure(inode, error);
	nodes_note_failure(parts_find(mount.client, directory, name), error);
	end_change(directory);
}

static uint64_t shown_until_us(struct entry_name at)
{
	const struct entry *entry = entry_find(at.directory, at.name);

	return entry ? entry->shown_until_us : 0;
}

/* The kernel moves its names with their time-outs. It is one step, or a recall might find neither.
 */
void entries_end_rename(struct entry_name from, struct entry_name to,
			const struct renamed_reply *renamed, bool is_exchange, struct asked asked)
{
	bool swaps = is_exchange || renamed->moved.inode == renamed->displaced.inode;
	struct node *locked = node_lock(renamed->moved.inode);
	uint64_t from_until_us = shown_until_us(from), to_until_us = shown_until_us(to);

	put(to, renamed->moved, asked, false)->shown_until_us = from_until_us;
	put(from, swaps ? renamed->displaced : (struct referent){0}, asked, false)->shown_until_us =
		swaps ? to_until_us : 0;
	node_unlock(locked);
	end_change(from.directory);
	end_change(to.directory);
}

bool entries_are_leased(uint64_t number)
{
	struct node *node = node_lock(number);
	bool is_leased = node_trust_us(node, node->names_lease);

	node_unlock(node);
	return is_leased;
}

bool entries_may_go_soon(uint64_t number)
{
	struct node *node = node_lock(number);
	const struct node *directory =
		node->entries ? node_find(node->entries->key.directory) : NULL;
	bool may_go = S_ISREG(node->inode.mode) && !node->uses[USE_OPEN] && directory &&
		      clock_us() < directory->hasty_until_us;

	node_unlock(node);
	return may_go;
}

uint64_t entries_recall(uint64_t number, bool is_for_change)
{
	struct node *node = node_lock(number);
	uint64_t until_us = node_table_forgotten_until_us();
	struct entry *entry;

	node->recalled_at = moment_next();
	node->names_lease = 0;
	DL_FOREACH(node->entries, entry) {
		struct node *directory = node_find(entry->key.directory);

		/* The directory's own recall may come later, and from another target. */
		entry_set_directory_lease(entry, 0);
		until_us = MAX(until_us, entry->shown_until_us);
		if (directory && is_for_change)
			directory->hasty_until_us = clock_us() + HASTY_FOR_US;
	}
	node_unlock(node);
	return until_us;
}

/* Returns false if there is none. */
static bool find_shown(uint64_t number, struct entry_key *key)
{
	struct node *node = node_lock(number);
	const struct entry *entry;

	DL_FOREACH(node->entries, entry)
		if (entry->shown_until_us && !names_trust_us(entry))
			break;
	if (entry)
		memcpy(key, &entry->key, entry->hashed.key_bytes);
	node_unlock(node);
	return entry;
}

/* The call that held the lock may have renamed the inode, so its names are looked for afresh. */
bool entries_take_back(uint64_t number)
{
	struct entry_key key;

	while (find_shown(number, &key)) {
		kernel_forget_name(key.directory, key.name);
		node_table_lock();

		struct entry *entry = entry_find(key.directory, key.name);

		if (entry && entry->node && entry->node->number == number && !names_trust_us(entry))
			entry->shown_until_us = 0;
		node_table_unlock();
	}
	node_table_lock();

	bool knows_all_names = node_table_forgotten_until_us() < clock_us();

	node_table_unlock();
	return knows_all_names;
}
