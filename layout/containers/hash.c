/* Chains in a power of two of buckets. */
#include "layout/containers/hash.h"

#include "layout/containers/list.h"

#include <stdlib.h>
#include <string.h>

#define UNBUCKETED_ITEMS_MAX 8
#define BUCKETS_MIN 32
#define ODD_MULTIPLIER 0x9e3779b97f4a7c15 /* 2^64 over the golden ratio */

/* A product carries bits upwards only, so the upper half is brought down again. */
static uint64_t stir(uint64_t state)
{
	state *= ODD_MULTIPLIER;
	return state ^ state >> 32;
}

static uint32_t code_of(const uint8_t *key, size_t bytes)
{
	uint64_t state = bytes, word;

	for (; bytes >= sizeof(word); key += sizeof(word), bytes -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		state = stir(stir(state ^ word));
	}
	for (word = 0; bytes > 0; bytes--)
		word = word << 8 | *key++;
	return (uint32_t)stir(stir(state ^ word));
}

static struct hash_link **bucket_of(const struct hash *hash, uint32_t code)
{
	return &hash->buckets[code & (hash->bucket_count - 1)];
}

static void put_in_bucket(struct hash *hash, struct hash_link *link)
{
	struct hash_link **bucket = bucket_of(hash, link->code);

	link->next_in_bucket = *bucket;
	*bucket = link;
}

static void grow(struct hash *hash)
{
	size_t count = hash->buckets ? 2 * hash->bucket_count : BUCKETS_MIN;
	struct hash_link **buckets = calloc(count, sizeof(struct hash_link *)), *link;

	if (!buckets)
		return;
	free(hash->buckets);
	hash->buckets = buckets;
	hash->bucket_count = count;
	DL_FOREACH(hash->links, link)
		put_in_bucket(hash, link);
}

void hash_add(struct hash *hash, struct hash_link *link, void *item, const void *key,
	      size_t key_bytes)
{
	assert(key_bytes <= UINT32_MAX);
	if (hash->count >= (hash->buckets ? hash->bucket_count : UNBUCKETED_ITEMS_MAX))
		grow(hash);
	*link = (struct hash_link){.item = item,
				   .key = key,
				   .key_bytes = (uint32_t)key_bytes,
				   .code = code_of(key, key_bytes)};
	DL_APPEND(hash->links, link);
	if (hash->buckets)
		put_in_bucket(hash, link);
	hash->count++;
}

void hash_remove(struct hash *hash, struct hash_link *link)
{
	assert(link->item);
	if (hash->buckets) {
		struct hash_link **place = bucket_of(hash, link->code);

		while (*place != link)
			place = &(*place)->next_in_bucket;
		*place = link->next_in_bucket;
	}
	DL_DELETE(hash->links, link);
	link->item = NULL;
	if (--hash->count > 0)
		return;
	free(hash->buckets);
	*hash = (struct hash){0};
}

void *hash_find(const struct hash *hash, const void *key, size_t key_bytes)
{
	uint32_t code = code_of(key, key_bytes);
	const struct hash_link *link = hash->buckets ? *bucket_of(hash, code) : hash->links;

	for (; link; link = hash->buckets ? link->next_in_bucket : link->next)
		if (link->code == code && link->key_bytes == key_bytes &&
		    memcmp(link->key, key, key_bytes) == 0)
			return link->item;
	return NULL;
}

void *hash_first(const struct hash *hash)
{
	return hash->links ? hash->links->item : NULL;
}

void *hash_next(const struct hash_link *link)
{
	return link->next ? link->next->item : NULL;
}

void *hash_take_first(struct hash *hash)
{
	void *item = hash_first(hash);

	if (item)
		hash_remove(hash, hash->links);
	return item;
}
