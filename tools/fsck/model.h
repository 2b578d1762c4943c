/* A store's names, inodes and objects, in memory. The checks change the model into what the store
 * should be, so one fault gives one problem, and note the orders that do the same to the store. */
#pragma once

#include "tools/fsck/requests.h"

struct entry {
	struct node *directory, *node;
	struct node *holder; /* that stores it: the directory, or a part of that */
	uint32_t type;
	bool dropped;
	bool planned;       /* it is not in the store yet */
	struct entry *next; /* in the directory */
	char name[];
};

struct object {
	uint32_t target;
	bool is_stray;
	struct found_object found;
	struct array *bad_ranges; /* of struct found_bad_range, ascending; or NULL */
	struct object *next;
};

/* Whatever is known of one inode number. */
struct node {
	struct inode inode; /* its mode is 0 if there is none */
	struct found_inode_values inode_values;
	struct blob default_acl; /* of parts, and of directories that have any */
	struct node *whole;      /* a part's directory, which lists the part's entries; or NULL */
	bool has_parts;          /* the inode of one was found */
	bool has_inode_values;
	bool is_orphan;     /* the reaper will see to it */
	bool dirty;         /* the inode is to be stored */
	bool recounted;     /* a repair changes its counts, so they are no problem of their own */
	bool rebuilt;       /* its inode was lost */
	bool condemned;     /* it goes, and its names with it */
	bool reached;       /* a directory that is known to lie beneath the root */
	bool climbed;       /* in the search for a cycle */
	uint32_t names;     /* entries that lead to it */
	struct entry *name; /* one of those */
	struct entry *entries;
	struct object *objects;
	struct hash_link hashed;
};

struct model {
	const struct store *store;
	struct hash nodes;
	struct array *orphan_ranges;
	struct inspection before[TARGETS_MAX], after[TARGETS_MAX]; /* on either side of the scans */
	struct inspection counted[TARGETS_MAX]; /* the totals that the scans add up to */
	struct array *problems;                 /* of struct problem */
	struct array *orders;                   /* of struct order */
};

#define NODES_FOREACH(model, node) HASH_FOREACH(&(model)->nodes, node)

/* Takes over an empty array from problems_new(). */
void model_init(struct model *model, const struct store *store, struct array *problems);
void model_fini(struct model *model);

/* Reads the whole store. Returns 0, or a negative errno with a failure(). */
MUST_CHECK int model_load(struct model *model, struct weft *client);

/* Whether a target changed while it was read. */
bool model_changed_while_read(const struct model *model);

/* NULL if nothing mentions the number. */
struct node *model_find(const struct model *model, uint64_t number);

/* Finds or adds. */
struct node *model_node(struct model *model, uint64_t number);

/* What should store a directory's entry of this name. */
struct node *model_holder(struct model *model, const struct node *directory, const char *name);

struct entry *model_add_entry(struct node *holder, const char *name, struct node *node,
			      uint32_t type);

void model_order(struct model *model, uint32_t target, struct repair repair);

/* Orders an entry to be put into its holder, or dropped from it. */
void model_order_entry(struct model *model, enum repair_kind kind, const struct entry *entry);

/* Takes a node's inode away, and orders that for it and its values. */
void model_drop_inode(struct model *model, struct node *node);

/* A path, for the caller to free. Where no names lead from the root, it starts with "#INODE". A
 * part has its directory's. */
char *entry_path(const struct entry *entry);
char *node_path(const struct node *node);
