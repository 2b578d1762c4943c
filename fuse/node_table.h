/* The table behind nodes.h, entries.h and pages.h, which alone include this. The kernel's node ids
 * are inode numbers, so it is only a cache, of bounded size. All needs its mutex. */
#pragma once

#include "fuse/nodes.h"
#include "layout/containers/hash.h"

/* As a key, it ends with the text's terminator. */
struct entry_key {
	uint64_t directory;
	char name[NAME_BYTES_MAX + 1];
};

/* A name. It holds for as long as one of two leases does. */
struct entry {
	struct node *node; /* NULL if the name is missing */
	uint32_t type;
	uint64_t part;             /* that has it at a home, or the directory */
	uint64_t directory_lease;  /* that one's attributes_lease, or 0 */
	uint64_t names_lease;      /* the node's, or 0 */
	uint64_t shown_until_us;   /* if the kernel has been told to keep it */
	struct entry *prev, *next; /* among the node's */
	struct hash_link hashed;
	struct entry_key key; /* allocated only as far as it goes */
};

struct node {
	uint64_t number;
	struct inode inode; /* with a mode of 0 if there has been none */
	bool is_current;    /* under the lease; if not, the mount has changed the inode since */
	uint64_t steady_until_us;

	/* Moments */
	uint64_t attributes_lease, names_lease; /* when it was taken, or 0 */
	uint64_t recalled_at;
	uint64_t changed_at;   /* by this mount */
	uint64_t acl_shown_at; /* when the kernel last asked for the access ACL, or 0 */

	uint64_t distrusted_until_us;
	uint64_t shown_until_us; /* for its attributes */
	uint64_t lookups;        /* that the kernel has been given, and has not forgotten */
	struct entry *entries;

	/* Of a file */
	unsigned uses[USE_COUNT];
	uint64_t end_lease; /* the library's mark, if it covers appends too */
	struct timestamp shown_modified;
	struct pages {
		bool may_exist;
		uint64_t lease; /* under which they were all read, or 0 */
		struct timestamp changed;
	} pages;
	struct told {
		uint64_t epoch, size; /* the kernel's size is at least this */
		uint64_t cut_until_us;
	} told;

	/* Of a directory */
	unsigned changes_under_way;
	uint64_t hasty_until_us;    /* others are taking its names away */
	struct timestamp file_made; /* the last that was held back */
	struct series {
		uint32_t kind, count;
		uint64_t until_us;
	} series; /* see sums.c */

	/* Of a part, or a directory that has none */
	uint64_t files_lease; /* a moment */
	uint64_t known_count; /* of the entries that exist, under attributes_lease */
	uint64_t asked_count; /* of the names that were looked up, likewise */

	struct node *prev, *next; /* among those with no use */
	struct hash_link hashed;
};

void node_table_lock(void);
void node_table_unlock(void);

/* NULL if there is none. */
struct node *node_find(uint64_t number);

/* Locks the table, and finds or makes a node. Until node_unlock(), no other is made. */
struct node *node_lock(uint64_t number);
void node_unlock(struct node *node);

/* What is left of a lease on the node; 0 if it is not to be trusted. */
uint64_t node_trust_us(const struct node *node, uint64_t lease);

/* Whether the node is current, and no newer than a copy of its inode that was made earlier. */
bool node_is_current_at(const struct node *node, const struct inode *copy);

bool node_has_current_pages(const struct node *node);

/* For how many seconds the kernel may keep something that is trusted for so long. Moves
 * *shown_until_us on to match. */
double node_show_for(uint64_t trust_us, uint64_t *shown_until_us);

/* Until when the kernel may keep what the table has forgotten. */
uint64_t node_table_forgotten_until_us(void);

struct entry *entry_find(uint64_t directory, const char *name);

/* Finds or makes an entry, and has it lead to a node, which may be NULL, under no lease. */
struct entry *entry_point(uint64_t directory, const char *name, struct node *node, uint32_t type);

/* Has the directory's lease cover an entry; or with 0, not. */
void entry_set_directory_lease(struct entry *entry, uint64_t lease);

void node_table_clear(void);
