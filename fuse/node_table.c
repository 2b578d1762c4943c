/* The least recently used nodes go first, with their entries; and the oldest entries. */
#include "fuse/node_table.h"

#include "common/base/clock.h"
#include "fuse/polls.h"
#include "layout/containers/list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NODES_MAX 131072
#define ENTRIES_MAX 262144

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct hash nodes, entries;
static struct node *unused;

/* Of all that has been evicted. A new node may stand for any of that. */
static struct {
	uint64_t moment;
	uint64_t shown_until_us, distrusted_until_us;
} forgotten;

void node_table_lock(void)
{
	pthread_mutex_lock(&mutex);
}

void node_table_unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

struct node *node_find(uint64_t number)
{
	return hash_find(&nodes, &number, sizeof(number));
}

/* Returns the key's length. */
static size_t make_key(struct entry_key *key, uint64_t directory, const char *name)
{
	size_t bytes = strnlen(name, NAME_BYTES_MAX);

	key->directory = directory;
	*(char *)mempcpy(key->name, name, bytes) = '\0';
	return offsetof(struct entry_key, name) + bytes + 1;
}

struct entry *entry_find(uint64_t directory, const char *name)
{
	struct entry_key key;

	return hash_find(&entries, &key, make_key(&key, directory, name));
}

void entry_set_directory_lease(struct entry *entry, uint64_t lease)
{
	struct node *directory =
		entry->node && entry->directory_lease != lease ? node_find(entry->part) : NULL;

	if (directory && directory->attributes_lease) {
		directory->known_count += lease == directory->attributes_lease;
		directory->known_count -= entry->directory_lease == directory->attributes_lease;
	}
	entry->directory_lease = lease;
}

static void detach(struct entry *entry)
{
	entry_set_directory_lease(entry, 0);
	if (entry->node)
		DL_DELETE(entry->node->entries, entry);
	entry->node = NULL;
	entry->names_lease = entry->shown_until_us = 0;
}

static void evict_entry(struct entry *entry)
{
	forgotten.shown_until_us = MAX(forgotten.shown_until_us, entry->shown_until_us);
	detach(entry);
	hash_remove(&entries, &entry->hashed);
	free(entry);
}

struct entry *entry_point(uint64_t directory, const char *name, struct node *node, uint32_t type)
{
	struct entry_key key;
	size_t bytes = make_key(&key, directory, name);
	struct entry *entry = hash_find(&entries, &key, bytes);

	if (!entry) {
		if (entries.count == ENTRIES_MAX)
			evict_entry(hash_first(&entries));
		entry = mount_reallocate(NULL, offsetof(struct entry, key) + bytes);
		memset(entry, 0, offsetof(struct entry, key));
		memcpy(&entry->key, &key, bytes);
		hash_add(&entries, &entry->hashed, entry, &entry->key, bytes);
	}
	if (entry->node != node) {
		detach(entry);
		entry->node = node;
		if (node)
			DL_APPEND(node->entries, entry);
	}
	entry->type = type;
	entry_set_directory_lease(entry, 0);
	entry->names_lease = 0;
	return entry;
}

static bool is_in_use(const struct node *node)
{
	return node->uses[USE_OPEN] || node->changes_under_way;
}

static void evict(struct node *node)
{
	forgotten.moment = MAX(forgotten.moment, MAX(node->changed_at, node->recalled_at));
	forgotten.shown_until_us = MAX(forgotten.shown_until_us, node->shown_until_us);
	forgotten.distrusted_until_us =
		MAX(forgotten.distrusted_until_us, node->distrusted_until_us);
	while (node->entries)
		evict_entry(node->entries); /* NOLINT(clang-analyzer-unix.Malloc): it is unlisted */
	if (!is_in_use(node))
		DL_DELETE(unused, node);
	hash_remove(&nodes, &node->hashed);
	free(node);
}

static struct node *node_new(uint64_t number)
{
	if (unused && nodes.count >= NODES_MAX)
		evict(unused);

	struct node *node = mount_reallocate(NULL, sizeof(*node));

	*node = (struct node){.number = number,
			      .recalled_at = forgotten.moment,
			      .changed_at = forgotten.moment,
			      .distrusted_until_us = forgotten.distrusted_until_us,
			      .shown_until_us = forgotten.shown_until_us,
			      .pages.may_exist = nodes.count + 1 >= NODES_MAX};
	HASH_ADD(&nodes, node, number);
	return node;
}

struct node *node_lock(uint64_t number)
{
	node_table_lock();

	struct node *node = node_find(number);

	if (!node)
		node = node_new(number);
	else if (!is_in_use(node))
		DL_DELETE(unused, node);
	return node;
}

void node_unlock(struct node *node)
{
	if (!is_in_use(node))
		DL_APPEND(unused, node);
	node_table_unlock();
}

uint64_t node_trust_us(const struct node *node, uint64_t lease)
{
	return polls_trust_us(node->number, lease);
}

bool node_is_current_at(const struct node *node, const struct inode *copy)
{
	return node->is_current && timestamp_compare(node->inode.changed, copy->changed) <= 0;
}

bool node_has_current_pages(const struct node *node)
{
	return node->pages.lease && node_trust_us(node, node->attributes_lease) &&
	       (node->pages.lease == node->attributes_lease ||
		(node->is_current &&
		 timestamp_compare(node->pages.changed, node->inode.changed) == 0));
}

double node_show_for(uint64_t trust_us, uint64_t *shown_until_us)
{
	uint64_t kept_us = MIN(trust_us, mount.cache_us);

	if (kept_us > 0)
		*shown_until_us = MAX(*shown_until_us, clock_us() + kept_us);
	return (double)kept_us / 1e6;
}

uint64_t node_table_forgotten_until_us(void)
{
	return forgotten.shown_until_us;
}

void node_table_clear(void)
{
	while (nodes.count > 0)
		evict(hash_first(&nodes));
	while (entries.count > 0)
		evict_entry(hash_first(&entries));
}
