/* The names that the mount knows, missing ones too, and those of them that the kernel keeps. Safe
 * on any thread. */
#pragma once

#include "fuse/nodes.h"

/* Returns whether the mount knows where a name leads. A missing one leads to inode 0. */
bool entries_find(uint64_t directory, const char *name, struct referent *referent);

/* Before a name is asked for: whether so many have been that a listing would now be cheaper. */
bool entries_are_worth_listing(uint64_t directory, const char *name);

/* A directory in which the mount has seen the inode, or 0. */
uint64_t entries_directory_of(uint64_t number);

/* Takes what the directory's home has answered, after nodes_put() for any inode that came with it.
 * is_leased says that the same reply had CACHE_NAMES. */
void entries_put(uint64_t directory, const char *name, struct referent referent, struct asked asked,
		 bool is_leased);

/* Says that the kernel is being given an inode by this name. Returns for how many seconds it may
 * keep the name. It never keeps a missing one. */
double entries_show(uint64_t directory, const char *name, uint64_t number);

/* A mark that stays the same while the directory's entries do; 0 if they may change unseen. */
uint64_t entries_version(uint64_t directory);

/* A change of a name by this mount. Begin it before nodes_ask(), and end it in one of three ways.
 */
void entries_begin_change(uint64_t directory, const char *name);
void entries_end_change(uint64_t directory, const char *name, struct referent now,
			struct asked asked, bool is_leased);
void entries_fail_change(uint64_t directory, const char *name, int error);

struct entry_name {
	uint64_t directory;
	const char *name;
};

void entries_end_rename(struct entry_name from, struct entry_name to,
			const struct renamed_reply *renamed, bool is_exchange, struct asked asked);

bool entries_are_leased(uint64_t number);

/* Whether it is a file that is not open, in a directory whose names others are taking away. */
bool entries_may_go_soon(uint64_t number);

/* Stops trusting the names that lead to an inode. Returns until when the kernel may keep one; 0 if
 * it was never told to. */
uint64_t entries_recall(uint64_t number, bool is_for_change);

/* Has the kernel drop those names. That waits for the calls which hold their directories' locks.
 * Returns false if it has names that the mount has forgotten. */
bool entries_take_back(uint64_t number);
