/* Batches are kept encoded, and the oldest go first. */
#include "fuse/batches.h"

#include "fuse/entries.h"
#include "layout/containers/hash.h"

#include <stdlib.h>
#include <string.h>

#define BYTES_MAX (16 * MIB)
#define UNKNOWN_SHARE 8 /* with more than one in so many inodes to ask for, it is fetched again */

struct batch {
	struct batch_key {
		uint64_t directory, after_cookie;
	} key;
	uint64_t version;
	uint64_t parent;
	size_t count, bytes;
	bool complete;
	struct hash_link hashed;
	uint8_t entries[];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct hash batches;
static size_t total_bytes;

static void evict(struct batch *batch)
{
	if (!batch)
		return;
	total_bytes -= sizeof(*batch) + batch->bytes;
	hash_remove(&batches, &batch->hashed);
	free(batch);
}

static void keep(const struct listing *listing, uint64_t version)
{
	struct codec encoder;

	codec_init_encoder(&encoder, MIB);
	for (size_t i = 0; i < listing->count; i++)
		codec_listed_entry(&encoder, &listing->entries[i]);

	struct batch *batch = encoder.error ? NULL : malloc(sizeof(*batch) + encoder.position);

	if (batch) {
		*batch = (struct batch){{listing->directory, listing->after_cookie},
					version,
					listing->parent,
					listing->count,
					encoder.position,
					listing->complete};
		memcpy(batch->entries, encoder.data, batch->bytes);
		pthread_mutex_lock(&mutex);
		evict(hash_find(&batches, &batch->key, sizeof(batch->key)));
		total_bytes += sizeof(*batch) + batch->bytes;
		while (total_bytes > BYTES_MAX)
			evict(hash_first(&batches));
		HASH_ADD(&batches, batch, key);
		pthread_mutex_unlock(&mutex);
	}
	codec_fini(&encoder);
}

static bool recall(struct listing *listing, uint64_t after_cookie, uint64_t version)
{
	struct batch_key key = {listing->directory, after_cookie};
	struct codec decoder;

	pthread_mutex_lock(&mutex);

	const struct batch *batch = hash_find(&batches, &key, sizeof(key));
	bool is_kept = batch && batch->version == version;

	if (is_kept) {
		listing->entries = mount_reallocate(listing->entries,
						    (batch->count + 1) * sizeof(*listing->entries));
		listing->count = batch->count;
		listing->after_cookie = after_cookie;
		listing->parent = batch->parent;
		listing->complete = batch->complete;
		codec_init_decoder(&decoder, (struct blob){batch->entries, batch->bytes});
		for (size_t i = 0; i < batch->count; i++)
			codec_listed_entry(&decoder, &listing->entries[i]);
	}
	pthread_mutex_unlock(&mutex);
	return is_kept;
}

static bool knows_most_inodes(const struct listing *listing)
{
	size_t unknown = 0;

	for (size_t i = 0; i < listing->count; i++)
		unknown += !nodes_lease(listing->entries[i].referent.inode);
	return unknown <= MAX(listing->count / UNKNOWN_SHARE, 1);
}

static void take_entries(struct listing *listing, struct asked asked)
{
	for (size_t i = 0; i < listing->count; i++) {
		struct listed_entry *listed = &listing->entries[i];
		bool is_from_home = listed->has_inode && (listed->inode.flags & CACHE_NAMES) &&
				    inode_home(listed->inode.number) == inode_home(listing->part);

		if (listed->has_inode)
			nodes_put(&listed->inode, asked);
		entries_put(listing->directory, listed->name, listed->referent, asked,
			    is_from_home);
		listed->has_inode = false;
	}
}

int batches_fetch(struct listing *listing, uint64_t after_cookie)
{
	uint64_t version = entries_version(listing->directory);

	if (version && recall(listing, after_cookie, version) && knows_most_inodes(listing))
		return 0;

	struct asked asked = nodes_ask(listing->directory);
	int error = listing_fetch(listing, after_cookie);

	if (error)
		return error;
	take_entries(listing, asked);
	if (version && version == entries_version(listing->directory))
		keep(listing, version);
	return 0;
}

void batches_fetch_all(uint64_t directory)
{
	struct listing listing = {mount.client, directory};
	uint64_t cookie = 0;

	while (entries_version(directory) && batches_fetch(&listing, cookie) == 0 &&
	       !listing.complete && listing.count > 0)
		cookie = listing.entries[listing.count - 1].cookie;
	listing_fini(&listing);
}

void batches_clear(void)
{
	while (batches.count > 0)
		evict(hash_first(&batches));
}
