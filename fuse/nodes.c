/* A table of nodes, of which the least recently used go first. */
#include "fuse/nodes.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "layout/containers/hash.h"
#include "layout/containers/list.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NODES_MAX 131072
#define KERNEL_SLACK_US 100000 /* its time-outs start later than ours, and count in ticks */

/* As a key, it ends with the text's terminator. */
struct name {
	uint64_t directory;
	char text[NAME_BYTES_MAX + 1];
};

struct node {
	uint64_t number;
	struct inode inode; /* with a mode of 0 if there has been none */
	uint64_t expires_us;
	uint64_t change; /* the mount's last to it */
	bool removed;
	struct version shown, pages;
	bool shown_several; /* of replies that cross, the kernel may keep the older */
	unsigned uses[USE_COUNT];

	struct name *name; /* allocated only as far as the key goes */
	uint64_t name_expires_us;

	struct node *prev, *next; /* among those with no use */
	struct hash_link hashed, by_name;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct hash nodes, named;
static struct node *unused;
static atomic_uint_least64_t last_change;
static uint64_t last_evicted_change;

static bool is_in_use(const struct node *node)
{
	return node->uses[USE_CACHED] || node->uses[USE_MAPPABLE] || node->uses[USE_LENT];
}

static void drop_name(struct node *node)
{
	if (!node || !node->name)
		return;
	hash_remove(&named, &node->by_name);
	free(node->name);
	node->name = NULL;
}

static void evict(struct node *node)
{
	last_evicted_change = MAX(last_evicted_change, node->change);
	if (!is_in_use(node))
		DL_DELETE(unused, node);
	hash_remove(&nodes, &node->hashed);
	drop_name(node);
	free(node);
}

static struct node *node_new(uint64_t number)
{
	if (unused && nodes.count >= NODES_MAX)
		evict(unused);

	struct node *node = calloc(1, sizeof(*node));

	if (!node) {
		log_line("out of memory");
		abort();
	}
	node->number = number;
	node->change = last_evicted_change;
	HASH_ADD(&nodes, node, number);
	return node;
}

/* Finds or makes a node, and leaves the mutex locked. */
static struct node *node_lock(uint64_t number)
{
	struct node *node;

	pthread_mutex_lock(&mutex);
	node = hash_find(&nodes, &number, sizeof(number));
	if (!node)
		node = node_new(number);
	else if (!is_in_use(node))
		DL_DELETE(unused, node);
	return node;
}

static void node_unlock(struct node *node)
{
	if (!is_in_use(node))
		DL_APPEND(unused, node);
	pthread_mutex_unlock(&mutex);
}

void nodes_clear(void)
{
	while (nodes.count > 0)
		evict(hash_first(&nodes));
}

struct asked nodes_ask(void)
{
	return (struct asked){last_change, clock_us()};
}

/* While others write with a ticket, the kernel must ask every time. */
static double seconds_left(const struct node *node)
{
	uint64_t now_us = clock_us();

	if (node->uses[USE_LENT] || node->expires_us <= now_us)
		return 0;
	return (double)(node->expires_us - now_us) / 1e6;
}

static double put(const struct inode *inode, struct asked asked, bool changed)
{
	struct node *node = node_lock(inode->number);
	double seconds = -1;

	if (node->change <= asked.change) {
		node->inode = *inode;
		node->expires_us = asked.time_us + mount.cache_us;
		seconds = seconds_left(node);
	} else if (changed) {
		node->expires_us = 0;
	}
	if (changed)
		node->change = ++last_change;
	node_unlock(node);
	return seconds;
}

double nodes_put(const struct inode *inode, struct asked asked)
{
	return put(inode, asked, false);
}

double nodes_put_changed(const struct inode *inode, struct asked asked)
{
	return put(inode, asked, true);
}

void nodes_update(const struct inode *inode)
{
	struct node *node = node_lock(inode->number);

	if (timestamp_compare(inode->changed, node->inode.changed) >= 0)
		node->inode = *inode;
	node->change = ++last_change;
	node_unlock(node);
}

void nodes_outdate(uint64_t number)
{
	struct node *node = node_lock(number);

	node->expires_us = 0;
	node->change = ++last_change;
	node_unlock(node);
}

/* The library is asked first: when it lets go of an inode, the cache has been updated already. */
static bool get_cached(uint64_t number, struct inode *inode, double *seconds, bool *removed)
{
	struct open_inode *file = open_inode_find(mount.client, number);
	struct node *node = node_lock(number);

	*inode = node->inode;
	*seconds = seconds_left(node);
	*removed = node->removed && node->inode.mode;
	node_unlock(node);
	if (file) {
		*inode = open_inode_view(file);
		open_inode_put(file);
	}
	return *seconds > 0;
}

struct inode nodes_last_known(uint64_t number)
{
	struct inode inode;

	get_cached(number, &inode, &(double){0}, &(bool){false});
	return inode;
}

/* An answer may have been overtaken by the size update and the close of this mount's last writer.
 */
static void prefer_newer(struct inode *inode)
{
	struct inode cached = nodes_last_known(inode->number);

	if (timestamp_compare(cached.changed, inode->changed) > 0)
		*inode = cached;
}

int nodes_get(uint64_t number, struct inode *inode, double *seconds)
{
	bool removed;

	if (get_cached(number, inode, seconds, &removed))
		return 0;

	struct asked asked = nodes_ask();
	int error = names_get(mount.client, number, inode);

	if (!error)
		*seconds = nodes_put(inode, asked);
	if (*seconds < 0)
		prefer_newer(inode);
	*seconds = MAX(*seconds, 0);
	/* Such as a working directory, which needs no open handle to stay in use. */
	if (error == -ESTALE && removed) {
		inode->links = 0;
		return 0;
	}
	return error;
}

struct version version_of(const struct inode *inode)
{
	return (struct version){inode->changed, inode->size};
}

static bool versions_differ(struct version one, struct version other)
{
	return timestamp_compare(one.changed, other.changed) != 0 || one.size != other.size;
}

void nodes_note_shown(const struct inode *inode)
{
	struct node *node = node_lock(inode->number);

	node->shown_several |= versions_differ(node->shown, (struct version){0}) &&
			       versions_differ(node->shown, version_of(inode));
	node->shown = version_of(inode);
	node_unlock(node);
}

bool nodes_has_attributes_of(const struct inode *inode)
{
	struct node *node = node_lock(inode->number);
	bool has = !node->shown_several && !versions_differ(node->shown, version_of(inode));

	node_unlock(node);
	return has;
}

void nodes_note_attributes(const struct inode *inode)
{
	struct node *node = node_lock(inode->number);

	node->shown = version_of(inode);
	node->shown_several = false;
	node_unlock(node);
}

bool nodes_has_pages_of(const struct inode *inode)
{
	struct node *node = node_lock(inode->number);
	bool has = !versions_differ(node->pages, version_of(inode));

	node_unlock(node);
	return has;
}

void nodes_note_pages(uint64_t number, struct version version)
{
	struct node *node = node_lock(number);

	node->pages = version;
	node_unlock(node);
}

/* Returns the key's length. */
static size_t make_key(struct name *key, uint64_t directory, const char *name)
{
	key->directory = directory;
	return offsetof(struct name, text) +
	       (size_t)snprintf(key->text, sizeof(key->text), "%s", name) + 1;
}

static struct node *find_named(uint64_t directory, const char *name)
{
	struct name key;
	size_t bytes = make_key(&key, directory, name);

	return hash_find(&named, &key, bytes);
}

/* No other node may have the name. Without memory, this one is left with none. */
static void give_name(struct node *node, uint64_t directory, const char *name)
{
	struct name key;
	size_t bytes = make_key(&key, directory, name);
	struct name *copy = malloc(bytes);

	drop_name(node);
	if (!copy)
		return;
	memcpy(copy, &key, bytes);
	node->name = copy;
	hash_add(&named, &node->by_name, node, copy, bytes);
}

bool nodes_remember_name(uint64_t number, uint64_t directory, const char *name)
{
	struct node *node = node_lock(number), *holder = find_named(directory, name);
	uint64_t now_us = clock_us();
	bool remembered = holder == node;

	if (!remembered)
		drop_name(holder);
	if (!remembered && (!node->name || node->name_expires_us < now_us)) {
		give_name(node, directory, name);
		remembered = node->name;
	}
	if (remembered)
		node->name_expires_us = now_us + mount.cache_us + KERNEL_SLACK_US;
	node_unlock(node);
	return remembered;
}

bool nodes_recall_name(uint64_t number, uint64_t *directory, char name[NAME_BYTES_MAX + 1])
{
	struct node *node = node_lock(number);
	bool known = node->name;

	if (known) {
		*directory = node->name->directory;
		strcpy(name, node->name->text); /* NOLINT: it was checked to fit */
	}
	node_unlock(node);
	return known;
}

void nodes_move_name(uint64_t directory, const char *name, uint64_t new_directory,
		     const char *new_name, bool exchange)
{
	pthread_mutex_lock(&mutex);

	struct node *moved = find_named(directory, name);
	struct node *displaced = find_named(new_directory, new_name);

	drop_name(displaced);
	if (moved)
		give_name(moved, new_directory, new_name);
	if (displaced && exchange)
		give_name(displaced, directory, name);
	pthread_mutex_unlock(&mutex);
}

void nodes_note_removal(uint64_t number, uint64_t directory, const char *name)
{
	struct node *node = node_lock(number);

	drop_name(find_named(directory, name));
	node->removed = true;
	node->expires_us = 0;
	node->change = ++last_change;
	node_unlock(node);
}

void nodes_write_back_maps(uint64_t number)
{
	if (nodes_count_use(number, USE_MAPPABLE, 0) > 0)
		kernel_forget_pages(number, 0, 0);
}

unsigned nodes_count_use(uint64_t number, enum node_use use, int change)
{
	struct node *node = node_lock(number);
	unsigned count = node->uses[use] += (unsigned)change;

	node_unlock(node);
	return count;
}
