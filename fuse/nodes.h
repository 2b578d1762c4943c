/* What the mount knows of inodes' attributes, besides what the library knows of open ones. It
 * trusts them only under a cache lease. Safe on any thread. */
#pragma once

#include "fuse/mount.h"

/* When a request to a daemon began. Its answer is not kept if the inode has been recalled since, or
 * the mount has changed it. */
struct asked {
	uint64_t moment;
	uint64_t time_us;
};

/* Before a request about this inode, or this directory's entries. */
struct asked nodes_ask(uint64_t number);

/* Takes a fetched inode with its leases. Returns for how many seconds the kernel may keep it, or -1
 * if it is outdated. */
double nodes_put(const struct inode *inode, struct asked asked);

/* Likewise for one that the request changed. */
double nodes_put_changed(const struct inode *inode, struct asked asked);

/* After either: the directory's attributes stay as they are for a while. */
void nodes_put_steady(const struct inode *directory, struct asked asked, uint32_t steady_us);

/* Takes the leases to hold writes and appends back, if a request brought them. */
void nodes_put_write_lease(struct open_inode *file, uint32_t leases, struct asked asked);
bool nodes_may_hold_appends(struct open_inode *file);

/* Likewise for new files in a directory or a part, which it also puts. */
void nodes_put_files_lease(const struct inode *part, struct asked asked);
bool nodes_may_hold_files(uint64_t part);

/* Says that a file has been made in a directory at this time, and is held back. */
void nodes_note_new_file(uint64_t directory, struct timestamp time);

/* Gives a directory that time, unless it has changed since. */
void nodes_add_new_files(struct inode *directory);

/* Replaces a cached inode with the library's view of it, which is about to go. */
void nodes_update(const struct inode *inode);

/* Says that the mount has changed an inode in a way that it has no copy of. */
void nodes_outdate(uint64_t number);

/* Likewise, by removing a name that may have been its last. */
void nodes_note_removal(uint64_t number);

/* Says that a change to it has failed, which with some errors means that it may yet be made. */
void nodes_note_failure(uint64_t number, int error);

/* Gets an inode from the cache or from its home, and for how many seconds the kernel may keep it.
 * A directory comes without its parts, which are inodes too. */
MUST_CHECK int nodes_get(uint64_t number, struct inode *inode, double *seconds);

/* Likewise, from the cache alone. */
bool nodes_get_cached(uint64_t number, struct inode *inode, double *seconds);

/* What the mount has of an inode, however old; with a mode of 0 if nothing. */
struct inode nodes_last_known(uint64_t number);

/* A mark that stays the same while no other client can have changed the inode; 0 if one can. */
uint64_t nodes_lease(uint64_t number);

/* Whether no client, this one included, can have changed the inode since then. */
bool nodes_is_unchanged_since(uint64_t number, struct asked asked);

/* Says that the kernel is about to get the access ACL, or to hear that there is none. */
void nodes_note_acl_shown(uint64_t number);

/* Says that the kernel has passed a check of the root's permissions. It begins with none, and would
 * ignore the reply that brings them if a notice overtook it. So until then it keeps no attributes.
 */
void nodes_note_root_passed(void);

/* Says that the kernel is being given an inode with a name, to keep for so many seconds. Returns
 * for how many it still may. */
double nodes_note_lookup(const struct inode *inode, double seconds);

/* Says that the kernel has undone so many of those. Returns whether it has let go of the inode. */
bool nodes_note_forgotten(uint64_t number, uint64_t lookups);

/* Stops trusting the attributes, and has the kernel do so. Returns false if a reply that has them
 * is still on its way to its caller, and then gives the time when they expire. */
bool nodes_recall(uint64_t number, uint64_t *shown_until_us);

void nodes_recall_write_lease(uint64_t number);

/* Whether the kernel has the inode, and no descriptor has it open. */
bool nodes_is_held_unopened(uint64_t number);

/* Kinds of open handle. */
enum node_use {
	USE_OPEN,
	USE_CACHED,   /* may have pages in the cache */
	USE_MAPPABLE, /* and may be mapped for writing */
	USE_COUNT,
};

/* Adds to the count of a use, and returns the new count. */
unsigned nodes_count_use(uint64_t number, enum node_use use, int change);

/* Only once no other thread uses the cache. */
void nodes_clear(void);
