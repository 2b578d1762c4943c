/* What the mount remembers of inodes, besides what the library knows of open ones. The kernel's
 * node ids are inode numbers, so this is only a cache, of bounded size. Safe on any thread. */
#pragma once

#include "fuse/mount.h"

/* When a request to a daemon began. Its answer is not cached if the mount has changed the inode
 * since, and it expires counting from then. */
struct asked {
	uint64_t change;
	uint64_t time_us;
};

struct asked nodes_ask(void);

/* Caches a fetched inode. Returns for how many seconds it holds, or -1 if it is outdated. */
double nodes_put(const struct inode *inode, struct asked asked);

/* Likewise for one that the request changed. */
double nodes_put_changed(const struct inode *inode, struct asked asked);

/* Replaces a cached inode with the library's view of it, which is about to go. */
void nodes_update(const struct inode *inode);

/* Says that the mount has changed an inode in a way that it has no copy of. */
void nodes_outdate(uint64_t number);

/* Gets an inode from the cache or from its home, and for how many seconds it holds. */
MUST_CHECK int nodes_get(uint64_t number, struct inode *inode, double *seconds);

/* What the mount has of an inode, however old; with a mode of 0 if nothing. */
struct inode nodes_last_known(uint64_t number);

/* What tells one state of a file from another. */
struct version {
	struct timestamp changed;
	uint64_t size;
};

struct version version_of(const struct inode *inode);

/* Says that the kernel is being given these attributes. */
void nodes_note_shown(const struct inode *inode);

/* Whether the kernel is sure to hold no attributes, or no pages, older than this inode. */
bool nodes_has_attributes_of(const struct inode *inode);
bool nodes_has_pages_of(const struct inode *inode);

/* These say so. Other threads go by it, so the kernel must have dropped the older ones. */
void nodes_note_attributes(const struct inode *inode);
void nodes_note_pages(uint64_t number, struct version version);

/* An OPEN carries no name, so the mount remembers the one under which the kernel caches a file.
 * Returns false if it already has another for it; then this one must not be cached. */
bool nodes_remember_name(uint64_t number, uint64_t directory, const char *name);

/* Returns false if none is remembered. */
bool nodes_recall_name(uint64_t number, uint64_t *directory, char name[NAME_BYTES_MAX + 1]);

/* Follows the kernel, which moves whatever it has cached under a name: after a change elsewhere,
 * that is not the inode that the daemon moved. */
void nodes_move_name(uint64_t directory, const char *name, uint64_t new_directory,
		     const char *new_name, bool exchange);

/* Says that this mount has removed a name of an inode. */
void nodes_note_removal(uint64_t number, uint64_t directory, const char *name);

/* Kinds of open handle. */
enum node_use {
	USE_CACHED,   /* may have pages in the cache */
	USE_MAPPABLE, /* and may be mapped for writing */
	USE_LENT,     /* has given a ticket to writers */
	USE_COUNT,
};

/* Adds to the count of a use, and returns the new count. */
unsigned nodes_count_use(uint64_t number, enum node_use use, int change);

/* Has the kernel write what shared maps may have changed in a file. */
void nodes_write_back_maps(uint64_t number);

/* Only once no other thread uses the cache. */
void nodes_clear(void);
