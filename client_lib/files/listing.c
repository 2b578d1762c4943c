/* LIST at a directory or its parts, and one GET_INODES for each other target on which the entries
 * have inodes. */

#include "client_lib/files/parts.h"
#include "client_lib/inodes/open_inode.h"
#include "client_lib/net/call.h"
#include "common/store/cookies.h"
#include "layout/parts.h"

#include <stdlib.h>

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
	size_t capacity = MIN(entries.bytes / 4 + 1, LISTING_BATCH_ENTRIES);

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

	asked[inode_home(listing->part)] = true;
	for (size_t i = 0; i < listing->count; i++) {
		struct listed_entry *entry = &listing->entries[i];
		uint32_t home = inode_home(entry->referent.inode);

		if (!entry->has_inode && home < TARGETS_MAX && !asked[home]) {
			asked[home] = true;
			fetch_inodes(listing, home);
		}
		entry->has_inode = entry->has_inode && !(entry->inode.flags & INODE_UNSETTLED) &&
				   !inode_has_parts(&entry->inode);
		if (entry->has_inode)
			open_inodes_merge(listing->client, &entry->inode);
	}
}

static int fetch_from(struct listing *listing, uint64_t part)
{
	struct call call;

	listing_fini(listing);
	call_init(&call, listing->client, inode_home(part),
		  (struct request){OP_LIST, part,
				   .list = {listing->after_cookie, LISTING_BATCH_ENTRIES}});

	int error = calls_run(&call);

	if (!error)
		error = decode_entries(listing, call.reply.listing.entries);
	listing->part = part;
	listing->parent = call.reply.listing.parent;
	listing->complete = call.reply.listing.complete;
	call_fini(&call);
	return error;
}

/* The parts' ranges of cookies follow each other. Only the first batch has the parent. */
static int fetch_from_parts(struct listing *listing, uint32_t count)
{
	uint32_t index =
		part_index(part_for_cookie(listing->directory, count, listing->after_cookie));
	struct node_reply directory = {0};
	int error = listing->after_cookie >= FIRST_COOKIE
			    ? 0
			    : names_get_node(listing->client, listing->directory, &directory);

	for (listing_fini(listing); !error && listing->count == 0 && index < count; index++)
		error = fetch_from(listing, part_number(listing->directory, index));
	listing->parent = directory.inode.parent;
	listing->complete &= index == count;
	return error;
}

int listing_fetch(struct listing *listing, uint64_t after_cookie)
{
	struct weft *client = listing->client;
	int error = STATUS_SPREAD;

	listing->after_cookie = after_cookie;
	if (parts_count(client, listing->directory) == 0)
		error = fetch_from(listing, listing->directory);
	if (error == STATUS_SPREAD && (error = parts_learn(client, listing->directory)) == 0) {
		uint32_t count = parts_count(client, listing->directory);

		error = count ? fetch_from_parts(listing, count) : -ENOMEM;
	}
	listing->complete &= !error;
	if (error)
		listing_fini(listing);
	else
		gather_inodes(listing);
	return error;
}
