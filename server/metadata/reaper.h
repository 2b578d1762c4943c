/* Orphans: inodes that have lost their last name. They and their objects go in the background, once
 * no one has them open. */
#pragma once

#include "layout/codec.h"
#include "layout/striping.h"

struct orphan {
	bool inode_deleted; /* the inode is gone, and only its objects are left */
	uint64_t count;     /* of inode numbers, from the one in the key on */
	struct striping striping;
	uint32_t object_bound;
};

/* Decodes the value of a record in TABLE_ORPHANS. */
void codec_orphan_record(struct codec *codec, void *record);

void reaper_start(void);

/* Adds an orphan's record to the batch. */
void reaper_adopt(uint64_t inode);

/* Likewise for numbers whose inodes are lost, and whose objects may be on any target. */
void reaper_adopt_lost(uint64_t first_inode, uint64_t count);

/* Adds to the batch that an orphan has been given a name. */
void reaper_release(uint64_t inode);

/* Says that an orphan has been closed. */
void reaper_consider(uint64_t inode);
