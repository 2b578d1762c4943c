/* A hash table of structs that carry their own links, in the order of their adding. Nothing here
 * fails: without memory for more buckets, a table only gets slower. The caller does the locking. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hash_link {
	void *item;                    /* NULL while it is in no table */
	struct hash_link *prev, *next; /* in the order of adding */
	struct hash_link *next_in_bucket;
	const void *key;
	uint32_t key_bytes, code;
};

/* All zeros is an empty table, and an empty table holds no memory. */
struct hash {
	size_t count;
	struct hash_link *links;
	struct hash_link **buckets; /* NULL while the table is small */
	size_t bucket_count;
};

/* The link is a member of the item. The key is compared as bytes, and must stay as it is until the
 * item is removed. No other item may have it. */
void hash_add(struct hash *hash, struct hash_link *link, void *item, const void *key,
	      size_t key_bytes);
void hash_remove(struct hash *hash, struct hash_link *link);

/* Each returns an item, or NULL. */
void *hash_find(const struct hash *hash, const void *key, size_t key_bytes);
void *hash_first(const struct hash *hash);
void *hash_next(const struct hash_link *link);
void *hash_take_first(struct hash *hash);

/* For items whose link is named `hashed`, and whose key is a member. */
#define HASH_ADD(hash, item, key) \
	hash_add(hash, &(item)->hashed, item, &(item)->key, sizeof(typeof((item)->key)))

/* Also visits what the body adds. */
#define HASH_FOREACH(hash, item) \
	for ((item) = hash_first(hash); (item); (item) = hash_next(&(item)->hashed))

/* The body may remove or free the item. */
#define HASH_FOREACH_SAFE(hash, item, following)                                                 \
	for ((item) = hash_first(hash); (item) && ((following) = hash_next(&(item)->hashed), 1); \
	     (item) = (following))
