/* A part's number is its directory's, with its own home. The bits above that say how the two homes
 * differ. */
#include "layout/parts.h"

#define DIFFERENCE_SHIFT 58
#define COOKIE_BITS 63
#define RANGE_BITS 16 /* of a cookie, that choose its part */

_Static_assert((uint64_t)TARGETS_MAX << INODE_COUNTER_BITS == (uint64_t)1 << DIFFERENCE_SHIFT &&
		       (uint64_t)PARTS_MAX << DIFFERENCE_SHIFT == INODE_PART_BIT,
	       "the fields of a number must adjoin");

static uint32_t first_target(uint64_t directory)
{
	return inode_home(directory) / PARTS_MAX * PARTS_MAX;
}

uint32_t parts_count_for(uint64_t directory, uint32_t target_count)
{
	return MIN(target_count - first_target(directory), PARTS_MAX);
}

static uint64_t part_bits(uint64_t difference)
{
	return INODE_PART_BIT | difference << DIFFERENCE_SHIFT | difference << INODE_COUNTER_BITS;
}

uint64_t part_number(uint64_t directory, uint32_t index)
{
	return directory ^ part_bits(inode_home(directory) % PARTS_MAX ^ index);
}

uint64_t part_directory(uint64_t number)
{
	return inode_is_part(number) ? number ^ part_bits((number >> DIFFERENCE_SHIFT) % PARTS_MAX)
				     : number;
}

uint32_t part_index(uint64_t number)
{
	return inode_home(number) % PARTS_MAX;
}

uint64_t part_on(const struct inode *directory, uint32_t target)
{
	uint32_t index = target - first_target(directory->number);

	return index < directory->part_count ? part_number(directory->number, index) : 0;
}

uint64_t part_for_cookie(uint64_t directory, uint32_t part_count, uint64_t cookie)
{
	uint64_t range = MIN(cookie, INT64_MAX) >> (COOKIE_BITS - RANGE_BITS);

	return part_count ? part_number(directory, (uint32_t)(range * part_count >> RANGE_BITS))
			  : directory;
}

struct inode part_new(const struct inode *directory, uint32_t index)
{
	struct inode part = {
		.number = part_number(directory->number, index),
		.links = 2,
		.flags = INODE_SPREAD,
		.modified = directory->modified,
		.changed = directory->changed,
		.parent = directory->number,
		.part_count = directory->part_count,
	};

	part_copy_inherited(&part, directory);
	return part;
}

void part_copy_inherited(struct inode *part, const struct inode *directory)
{
	part->mode = directory->mode & (S_IFMT | S_ISGID);
	part->gid = directory->gid;
	part->policy = directory->policy;
	part->flags &= ~(uint32_t)INODE_DEFAULT_ACL;
	part->flags |= directory->flags & INODE_DEFAULT_ACL;
	part->xattr_count = !!(directory->flags & INODE_DEFAULT_ACL);
}

struct parts_sum parts_sum_begin(const struct inode *directory)
{
	struct parts_sum sum = {*directory, {INT64_MIN}};

	sum.directory.links = 2;
	sum.directory.entry_count = 0;
	return sum;
}

/* The time that was set last counts, which need not be the latest. */
void parts_sum_add(struct parts_sum *sum, const struct inode *part)
{
	sum->directory.links += part->links - 2;
	sum->directory.entry_count += part->entry_count;
	if (timestamp_compare(part->changed, sum->last_change) <= 0)
		return;
	sum->last_change = part->changed;
	sum->directory.modified = part->modified;
	if (timestamp_compare(part->changed, sum->directory.changed) > 0)
		sum->directory.changed = part->changed;
}
