/* Pages are current if they were read under the lease that the mount has now, or under an earlier
 * one and the file has not changed since. */
#include "fuse/pages.h"

#include "common/base/clock.h"
#include "fuse/node_table.h"
#include "fuse/polls.h"

#define RECENT_WRITE_SECONDS 2
#define AFTER_CUT_US 50000

/* Returns whether the pages have to be dropped. Gives what will hold of them afterwards: nothing,
 * if the file has changed since the caller got the size that it will tell the kernel. */
static bool look(struct node *node, const struct inode *inode, struct pages *fresh)
{
	bool is_leased =
		node_is_current_at(node, inode) && node_trust_us(node, node->attributes_lease);

	*fresh = (struct pages){true, is_leased ? node->attributes_lease : 0, node->inode.changed};
	if (!node->pages.may_exist)
		node->pages = *fresh;
	else if (node_has_current_pages(node))
		node->pages.lease = node->attributes_lease;
	else
		return true;
	return false;
}

/* Storing a file's last byte is the one way to raise its size that the kernel never ignores. */
static void drop(const struct inode *inode, struct pages fresh, struct weft_file *file,
		 uint64_t told_size)
{
	uint64_t last = inode->size - 1;
	char byte;

	open_inodes_outdate(mount.client, inode->number);
	kernel_forget_pages(inode->number, 0, 0);

	bool grows = file && inode->size > told_size && weft_read(file, &byte, 1, last) == 1;

	if (grows) {
		kernel_store_byte(inode->number, last, byte);
		kernel_forget_pages(inode->number, last, 1);
	}

	struct node *node = node_lock(inode->number);

	node->pages = fresh;
	if (grows && node->told.epoch == inode->epoch)
		node->told.size = MAX(node->told.size, inode->size);
	node_unlock(node);
}

void pages_catch_up(const struct inode *inode, struct weft_file *file)
{
	struct node *node = node_lock(inode->number);
	struct pages fresh;
	bool must_drop = look(node, inode, &fresh);

	/* The call that opens a file has just been given its size. */
	if (!file && node->uses[USE_CACHED] == 1)
		node->told = (struct told){inode->epoch};
	uint64_t told_size = node->told.epoch == inode->epoch ? node->told.size : 0;
	node_unlock(node);
	if (must_drop)
		drop(inode, fresh, file, told_size);
}

void pages_note_delivered(const struct inode *inode)
{
	struct node *node = node_lock(inode->number);

	node->pages.may_exist = false;
	look(node, inode, &(struct pages){0});
	node_unlock(node);
}

/* The kernel drops the pages itself when it is given a new time. It need not for the mount's own
 * writes, so for a while it is not told of those. */
static void hide_own_write(const struct node *node, struct inode *inode, double *seconds)
{
	if (timestamp_compare(node->shown_modified, inode->modified) == 0 ||
	    clock_timestamp().seconds >= inode->modified.seconds + RECENT_WRITE_SECONDS)
		return;
	inode->modified = node->shown_modified;
	*seconds = 0;
}

/* A notice makes the kernel ignore the reply that follows it, and so a smaller size. After a
 * truncation it therefore gets replies alone, each with a time that it has not seen. */
void pages_catch_up_for_read(struct inode *inode, struct weft_file *file, double *seconds)
{
	struct node *node = node_lock(inode->number);
	struct pages fresh;
	bool must_drop = look(node, inode, &fresh);

	if (must_drop && node->told.epoch != inode->epoch)
		node->told.cut_until_us = clock_us() + AFTER_CUT_US;
	if (node->told.epoch != inode->epoch)
		node->told.size = 0;
	node->told.epoch = inode->epoch;

	bool was_cut = must_drop && clock_us() < node->told.cut_until_us;
	uint64_t told_size = node->told.size;

	if (was_cut)
		inode->modified = (struct timestamp){(int64_t)moment_next()};
	else if (!must_drop)
		hide_own_write(node, inode, seconds);
	node_unlock(node);
	if (must_drop)
		*seconds = 0;
	if (was_cut)
		open_inodes_outdate(mount.client, inode->number);
	else if (must_drop)
		drop(inode, fresh, file, told_size);
}

bool pages_may_be_current(uint64_t number)
{
	struct node *node = node_lock(number);
	bool may_be =
		node->uses[USE_OPEN] > 0 || (node->lookups > 0 && node_has_current_pages(node));

	node_unlock(node);
	return may_be;
}

void pages_note_shown(const struct inode *inode)
{
	if (!S_ISREG(inode->mode))
		return;

	struct node *node = node_lock(inode->number);

	node->shown_modified = inode->modified;
	node_unlock(node);
}

void pages_note_direct_write(uint64_t number, uint64_t offset, uint64_t bytes)
{
	struct node *node = node_lock(number);
	bool are_in_use = node->uses[USE_CACHED] > 0;

	if (!are_in_use)
		node->pages.lease = 0;
	node_unlock(node);
	if (are_in_use)
		kernel_forget_pages(number, offset, bytes);
}

void pages_write_back_maps(uint64_t number)
{
	if (nodes_count_use(number, USE_MAPPABLE, 0) > 0)
		kernel_forget_pages(number, 0, 0);
}
