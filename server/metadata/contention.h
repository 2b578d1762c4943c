/* Which inodes several clients are using at once, so that a lease would only be recalled again.
 * Forgetting one costs time and nothing else. */
#pragma once

#include "layout/base.h"

enum conflict {
	CONFLICT_NONE,         /* remembered only if the inode is contended already */
	CONFLICT_ON_FILE,      /* as when a lease had to be recalled */
	CONFLICT_ON_DIRECTORY, /* briefly at first, since every path through it then costs a request
				*/
};

/* Says that a client needs others to be without these leases. */
void contention_note(uint64_t inode, uint32_t kinds, uint64_t client, enum conflict conflict);

/* Says that the change which needed them was a rare one, and is made. */
void contention_forget(uint64_t inode);

/* The leases that other clients have lately needed this one to be without. */
uint32_t contention_kinds(uint64_t inode, uint64_t client);

/* While clients take turn upon turn at adding and removing a directory's files, its times move in
 * steps, as they do by the clock tick on a local file system. So its attributes are steady, and
 * mounts may use them without a lease until the step ends. */

/* Before an entry is changed, and not the directory's link count. Returns whether that may happen
 * now. */
bool contention_admit_entry(uint64_t directory, uint64_t client);

/* Before anything else is changed, or the directory is listed. Likewise. */
bool contention_end_steps(uint64_t inode);

/* After the directory's times have moved. */
void contention_begin_step(uint64_t directory);

/* For how long its attributes stay as they are. */
uint32_t contention_steady_us(uint64_t directory);
