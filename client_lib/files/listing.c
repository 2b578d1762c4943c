/* LIST, and one GET_INODES for each other target on which the entries have inodes. */

#include "client_lib/inodes/open_inode.h"
#include "client_lib/net/call.h"

#include <stdlib.h>

#define BATCH_ENTRIES 512
#define INODES_TIMEOUT_MS 1000 /* names can be listed although another target is away */

void listing_fini(struct listing *listing)
{
	free(listing->entries);
	listing->entries = NULL;
	listing->count = 0;
}

static int decode_entries(struct listing *listing, struct blob entries)
{
	struct codec decoder;
	size_t capacity = MIN(entries.bytes / 4 + 1, BATCH_ENTRIES);

	listing->entries = malloc(capacity * sizeof(*listing->entries));
	if (!listing->entries)
		return -ENOMEM;
	codec_init_decoder(&decoder, entries);
	while (codec_has_more(&decoder) && listing->count < capacity)
		codec_listed_entry(&decoder, &listing->entries[listing->count++]);
	return decoder.error || codec_has_more(&decoder) ? -EIO : 0;
}

static bool is_wanted_from(const struct listed_entry *entry, uint32_t target)
{
	return !entry->has_inode && inode_home(entry->referent.inode) == target;
}

static void fetch_inodes(struct listing *listing, uint32_t target)
{
	struct codec numbers, inodes;
	struct call call;

	codec_init_encoder(&numbers, FRAME_BODY_BYTES_MAX);
	for (size_t i = 0; i < listing->count; i++)
		if (is_wanted_from(&listing->entries[i], target))
			codec_u64(&numbers, &listing->entries[i].referent.inode);
	call_init(&call, listing->client, target,
		  (struct request){OP_GET_INODES, .batch = {codec_output(&numbers)}});
	call.timeout_ms = INODES_TIMEOUT_MS;
	if (!numbers.error && calls_run(&call) == 0) {
		codec_init_decoder(&inodes, call.reply.bytes);
		for (size_t i = 0; i < listing->count; i++) {
			struct listed_entry *entry = &listing->entries[i];

			if (!is_wanted_from(entry, target))
				continue;
			codec_optional_inode(&inodes, &entry->has_inode, &entry->inode);
			entry->has_inode &= !inodes.error;
		}
	}
	call_fini(&call);
	codec_fini(&numbers);
}

static void gather_inodes(struct listing *listing)
{
	bool asked[TARGETS_MAX] = {0};

	asked[inode_home(listing->directory)] = true;
	for (size_t i = 0; i < listing->count; i++) {
		struct listed_entry *entry = &listing->entries[i];
		uint32_t home = inode_home(entry->referent.inode);

		if (!entry->has_inode && home < TARGETS_MAX && !asked[home]) {
			asked[home] = true;
			fetch_inodes(listing, home);
		}
		entry->has_inode = entry->has_inode && !(entry->inode.flags & INODE_UNSETTLED);
		if (entry->has_inode)
			open_inodes_merge(listing->client, &entry->inode);
	}
}

int listing_fetch(struct listing *listing, uint64_t after_cookie)
{
	struct call call;

	listing_fini(listing);
	call_init(&call, listing->client, inode_home(listing->directory),
		  (struct request){OP_LIST, listing->directory,
				   .list = {after_cookie, BATCH_ENTRIES}});

	int error = calls_run(&call);

	if (!error)
		error = decode_entries(listing, call.reply.listing.entries);
	listing->after_cookie = after_cookie;
	listing->parent = call.reply.listing.parent;
	listing->complete = !error && call.reply.listing.complete;
	call_fini(&call);
	if (error)
		listing_fini(listing);
	else
		gather_inodes(listing);
	return error;
}
