/* A table with one place for each hash of an inode and an object. */
#include "client_lib/inodes/unsynced.h"

#include "client_lib/inodes/open_inode.h"

#include <stdlib.h>

#define PLACE_BITS 16

/* A daemon that was still there this long after a write has sealed it. */
#define SEALED_AFTER_US 30000000

struct unsynced_object {
	uint64_t inode;
	uint32_t object;
	uint64_t verifier;
	uint64_t written_us;
};

static struct unsynced_object *place_of(const struct open_inode *file, uint32_t object)
{
	uint64_t hash = (file->number + ((uint64_t)object << 32)) * 0x9e3779b97f4a7c15;

	return &file->client->unsynced[hash >> (64 - PLACE_BITS)];
}

static struct lease lease_of(const struct open_inode *file, uint32_t object)
{
	return link_lease(&file->client->links[striping_target(&file->inode.striping, object)]);
}

void unsynced_remember(const struct open_inode *file)
{
	struct weft *client = file->client;

	for (uint32_t i = 0; i < file->inode.object_bound; i++) {
		if (!file->objects[i].verifier)
			continue;
		if (!client->unsynced)
			client->unsynced = calloc(1 << PLACE_BITS, sizeof(*client->unsynced));
		if (client->unsynced)
			*place_of(file, i) =
				(struct unsynced_object){file->number, i, file->objects[i].verifier,
							 file->objects[i].written_us};
	}
}

void unsynced_recall(struct open_inode *file)
{
	for (uint32_t i = 0; file->client->unsynced && i < file->inode.object_bound; i++) {
		struct unsynced_object *place = place_of(file, i);

		if (place->inode != file->number || place->object != i)
			continue;

		struct lease lease = lease_of(file, i);
		uint64_t seen_us = lease.run_first_seen_us > place->written_us
					   ? lease.earlier_run_seen_us
					   : lease.renewed_us;

		if (seen_us < place->written_us + SEALED_AFTER_US) {
			file->objects[i].verifier = place->verifier;
			file->objects[i].written_us = place->written_us;
		}
		place->inode = 0;
	}
}
