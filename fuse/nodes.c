/* Replies and recalls travel apart, so a reply counts only if nothing has happened to its inode
 * since it was asked for. */
#include "fuse/nodes.h"

#include "common/base/clock.h"
#include "fuse/node_table.h"
#include "fuse/polls.h"
#include "layout/parts.h"

static atomic_bool has_passed_root;

struct asked nodes_ask(uint64_t number)
{
	polls_prepare(number);
	return (struct asked){moment_now(), clock_us()};
}

static bool is_recalled_since(const struct node *node, struct asked asked)
{
	return MAX(node->recalled_at, polls_lost_at(node->number)) > asked.moment;
}

static void drop_attributes(struct node *node)
{
	node->is_current = false;
	node->steady_until_us = 0;
}

static void take_leases(struct node *node, uint32_t kinds)
{
	uint64_t lost_at = polls_lost_at(node->number);

	if (mount.cache_us == 0 ||
	    (node->distrusted_until_us && clock_us() < node->distrusted_until_us))
		return;
	if ((kinds & CACHE_NAMES) && node->names_lease <= lost_at)
		node->names_lease = moment_next();
	if ((kinds & CACHE_ATTRIBUTES) && node->attributes_lease <= lost_at) {
		node->attributes_lease = moment_next();
		node->known_count = node->asked_count = 0;
		drop_attributes(node);
	}
}

/* Before it reads a file's pages, the kernel must ask, unless they are current. */
static double show(struct node *node)
{
	if (!node->is_current || (node->uses[USE_CACHED] && !node_has_current_pages(node)) ||
	    (node->number == INODE_ROOT && !has_passed_root))
		return 0;
	return node_show_for(node_trust_us(node, node->attributes_lease), &node->shown_until_us);
}

static double put(const struct inode *inode, struct asked asked, bool is_changed)
{
	parts_note(mount.client, inode);

	struct node *node = node_lock(inode->number);
	bool is_recalled = is_recalled_since(node, asked);
	double seconds = -1;

	if (!is_recalled)
		take_leases(node, inode->flags);
	if (inode->flags & INODE_UNSETTLED) {
		if (is_changed)
			drop_attributes(node);
	} else if (!is_recalled && node->changed_at <= asked.moment) {
		drop_attributes(node);
		node->inode = *inode;
		node->inode.flags &= ~(uint32_t)CACHE_KINDS;
		node->is_current = inode->flags & CACHE_ATTRIBUTES;
		seconds = show(node);
	} else if (is_changed || !node->inode.mode) {
		drop_attributes(node);
		node->inode = *inode;
	}
	if (is_changed)
		node->changed_at = moment_next();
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

void nodes_put_steady(const struct inode *directory, struct asked asked, uint32_t steady_us)
{
	if (steady_us == 0)
		return;

	struct node *node = node_lock(directory->number);

	if (timestamp_compare(node->inode.changed, directory->changed) == 0)
		node->steady_until_us = asked.time_us + lease_trusted_ms(steady_us);
	node_unlock(node);
}

void nodes_put_write_lease(struct open_inode *file, uint32_t leases, struct asked asked)
{
	struct node *node = node_lock(open_inode_number(file));

	if ((leases & CACHE_WRITES) && !is_recalled_since(node, asked)) {
		uint64_t mark = moment_next();

		open_inode_set_write_lease(file, mark);
		node->end_lease = leases & CACHE_END ? mark : 0;
	}
	node_unlock(node);
}

bool nodes_may_hold_appends(struct open_inode *file)
{
	struct node *node = node_lock(open_inode_number(file));
	bool may = node->end_lease == open_inode_write_lease(file) &&
		   node_trust_us(node, node->end_lease);

	node_unlock(node);
	return may;
}

void nodes_put_files_lease(const struct inode *part, struct asked asked)
{
	nodes_put(part, asked);

	struct node *node = node_lock(part->number);

	if ((part->flags & CACHE_WRITES) && !is_recalled_since(node, asked))
		node->files_lease = moment_next();
	node_unlock(node);
}

bool nodes_may_hold_files(uint64_t part)
{
	struct node *node = node_lock(part);
	bool may = node_trust_us(node, node->files_lease);

	node_unlock(node);
	return may;
}

void nodes_note_new_file(uint64_t directory, struct timestamp time)
{
	struct node *node = node_lock(directory);

	node->file_made = time;
	node_unlock(node);
}

void nodes_add_new_files(struct inode *directory)
{
	struct node *node = node_lock(directory->number);

	if (timestamp_compare(node->file_made, directory->changed) > 0)
		directory->modified = directory->changed = node->file_made;
	node_unlock(node);
}

void nodes_update(const struct inode *inode)
{
	struct node *node = node_lock(inode->number);

	if (timestamp_compare(inode->changed, node->inode.changed) >= 0)
		node->inode = *inode;
	node->changed_at = moment_next();
	node_unlock(node);
}

void nodes_outdate(uint64_t number)
{
	nodes_note_failure(number, 0);
}

void nodes_note_removal(uint64_t number)
{
	struct node *node = node_lock(number);

	drop_attributes(node);
	node->changed_at = node->recalled_at = moment_next();
	node->names_lease = 0;
	node_unlock(node);
}

/* A client's own changes recall nothing from it. One that it has given up can still be made until
 * it is fenced off. */
void nodes_note_failure(uint64_t number, int error)
{
	struct node *node = node_lock(number);

	drop_attributes(node);
	node->changed_at = moment_next();
	if (error == -EIO || error == -EINTR) {
		node->attributes_lease = node->names_lease = 0;
		node->distrusted_until_us = clock_us() + mount.store->lease_seconds * 1000000ULL;
	}
	node_unlock(node);
}

/* The library is asked first: when it lets go of an inode, the cache has been updated already. */
bool nodes_get_cached(uint64_t number, struct inode *inode, double *seconds)
{
	struct open_inode *file = open_inode_find(mount.client, number);
	struct node *node = node_lock(number);
	bool is_trusted = (node->is_current && node_trust_us(node, node->attributes_lease)) ||
			  (node->steady_until_us && clock_us() < node->steady_until_us);

	*inode = node->inode;
	*seconds = show(node);
	node_unlock(node);
	if (file) {
		*inode = open_inode_view(file);
		open_inode_put(file);
	}
	return is_trusted;
}

struct inode nodes_last_known(uint64_t number)
{
	struct inode inode;

	nodes_get_cached(number, &inode, &(double){0});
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
	if (nodes_get_cached(number, inode, seconds))
		return 0;

	struct asked asked = nodes_ask(number);
	struct node_reply fetched;
	int error = names_get_node(mount.client, number, &fetched);

	if (error)
		return error;
	*inode = fetched.inode;
	*seconds = nodes_put(inode, asked);
	if (*seconds < 0)
		prefer_newer(inode);
	else
		nodes_put_steady(inode, asked, fetched.steady_us);
	*seconds = MAX(*seconds, 0);
	return 0;
}

uint64_t nodes_lease(uint64_t number)
{
	struct node *node = node_lock(number);
	uint64_t lease = node_trust_us(node, node->attributes_lease) ? node->attributes_lease : 0;

	node_unlock(node);
	return lease;
}

bool nodes_is_unchanged_since(uint64_t number, struct asked asked)
{
	struct node *node = node_lock(number);
	bool is_unchanged = node_trust_us(node, node->attributes_lease) &&
			    !is_recalled_since(node, asked) && node->changed_at <= asked.moment;

	node_unlock(node);
	return is_unchanged;
}

void nodes_note_root_passed(void)
{
	has_passed_root = true;
}

void nodes_note_acl_shown(uint64_t number)
{
	struct node *node = node_lock(number);

	node->acl_shown_at = moment_next();
	node_unlock(node);
}

/* From here on, a recall waits for the kernel to have the inode. One may have come just before.
 * An ACL from before the lease may be old, and the kernel drops it only to ask for attributes. */
double nodes_note_lookup(const struct inode *inode, double seconds)
{
	struct node *node = node_lock(inode->number);
	bool is_current = node_is_current_at(node, inode) &&
			  (!node->acl_shown_at || node->acl_shown_at > node->attributes_lease);

	node->lookups++;
	node_unlock(node);
	return is_current ? MAX(seconds, 0) : 0;
}

/* A later lookup may have overtaken this. An evicted node has lost its count. */
bool nodes_note_forgotten(uint64_t number, uint64_t lookups)
{
	node_table_lock();

	struct node *node = node_find(number);

	if (node)
		node->lookups -= MIN(lookups, node->lookups);

	bool is_gone = !node || node->lookups == 0;

	node_table_unlock();
	return is_gone;
}

/* The kernel drops a reply that a notice has overtaken, if it has the inode. It then reads with the
 * size that it had, so it gets one notice for what it was told to keep, and no more. That is sent
 * past the time-out too, as it also drops the ACLs. But once the leases have lapsed, the change may
 * have been made, and the reply is needed. */
bool nodes_recall(uint64_t number, uint64_t *shown_until_us)
{
	struct node *node = node_lock(number);
	bool is_in_kernel = node->lookups > 0;

	node->recalled_at = moment_next();
	node->attributes_lease = 0;
	drop_attributes(node);
	*shown_until_us = node->shown_until_us;
	node_unlock(node);
	if (*shown_until_us == 0 || polls_have_lapsed(number))
		return true;
	if (!kernel_forget_attributes(part_directory(number)))
		return !is_in_kernel || kernel_has_surely_dropped(*shown_until_us);
	node = node_lock(number);
	if (node->shown_until_us == *shown_until_us)
		node->shown_until_us = 0;
	node_unlock(node);
	return true;
}

void nodes_recall_write_lease(uint64_t number)
{
	struct node *node = node_lock(number);

	node->recalled_at = moment_next();
	node->files_lease = 0;
	node_unlock(node);

	struct open_inode *file = open_inode_find(mount.client, number);

	if (file) {
		open_inode_set_write_lease(file, 0);
		open_inode_put(file);
	}
}

bool nodes_is_held_unopened(uint64_t number)
{
	return nodes_count_use(number, USE_OPEN, 0) == 0 && kernel_forget_attributes(number);
}

unsigned nodes_count_use(uint64_t number, enum node_use use, int change)
{
	struct node *node = node_lock(number);
	unsigned count = node->uses[use] += (unsigned)change;

	node_unlock(node);
	return count;
}

void nodes_clear(void)
{
	node_table_clear();
}
