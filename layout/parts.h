/* Where a directory's entries live. Pure.
 *
 * A directory that has spread keeps none itself. Each of its parts is a nameless directory on
 * another target, with the entries of one range of cookies, and a copy of what they inherit. The
 * targets are those in the same aligned group of PARTS_MAX as the directory's home, so that a
 * part's number follows from its directory's, and the other way round. */
#pragma once

#include "layout/inode.h"

#define SPREAD_ABOVE_ENTRIES 4096
#define SPREAD_ENTRIES_MAX 16384 /* that one change can move */

static inline bool inode_is_part(uint64_t number)
{
	return number & INODE_PART_BIT;
}

/* Whether it is a directory whose parts have its entries. */
static inline bool inode_has_parts(const struct inode *inode)
{
	return inode->part_count > 0 && !inode_is_part(inode->number);
}

/* How many parts a directory gets if it spreads now. With one, it does not. */
uint32_t parts_count_for(uint64_t directory, uint32_t target_count);

uint64_t part_number(uint64_t directory, uint32_t index);

/* The inverse. The directory of what is no part is itself. */
uint64_t part_directory(uint64_t number);
uint32_t part_index(uint64_t number);

/* The directory's part on a target, or 0 if it has none there. */
uint64_t part_on(const struct inode *directory, uint32_t target);

/* What holds the entry with this cookie: a part, or with a count of 0 the directory. */
uint64_t part_for_cookie(uint64_t directory, uint32_t part_count, uint64_t cookie);

/* An empty part, with the directory's times. */
struct inode part_new(const struct inode *directory, uint32_t index);

/* Gives a part what new inodes inherit, except for the bytes of a default ACL. */
void part_copy_inherited(struct inode *part, const struct inode *directory);

/* A directory as users see it is the sum of its parts. Begin with its inode, and add each part. */
struct parts_sum {
	struct inode directory;
	struct timestamp last_change; /* of a part */
};

struct parts_sum parts_sum_begin(const struct inode *directory);
void parts_sum_add(struct parts_sum *sum, const struct inode *part);
