/* A CRC32C for every block of an object, stored in chunks of 256.
 *
 * A block counts as padded with zeros, and the CRC starts from 0 and is not inverted. So a hole has
 * the checksum 0, as has every block past the object's length, and neither needs storing.
 * Below an object's lost_length it is the other way round: a chunk that is not stored is lost. */
#pragma once

#include "server/objects/object.h"

#define CHUNK_BLOCKS 256
#define CHUNK_BYTES (CHUNK_BLOCKS * BLOCK_BYTES) /* of data */
#define ALL_BLOCKS UINT64_MAX

/* Of a block that was lost with its target; no hole matches it. */
#define CHECKSUM_LOST UINT32_MAX

uint32_t checksum_of(const uint8_t block[BLOCK_BYTES]);

/* These need the object's lock. They may commit, to make room for another chunk. */
uint32_t checksum_get(struct object *object, uint64_t block);
void checksum_set(struct object *object, uint64_t block, uint32_t checksum);

/* Of the block in which the object ends, or 0 if it ends between blocks. */
uint32_t checksum_of_tail(struct object *object);

/* Makes holes of blocks [first, end). May wait. */
void checksums_clear(struct object *object, uint64_t first, uint64_t end);

/* The first offset in [start, end) whose chunk is stored, or end. Commits. */
uint64_t checksums_next_stored(struct object *object, uint64_t start, uint64_t end);

/* The checksums that a chunk's blocks had when a repair accepted their loss; CHECKSUM_LOST for the
 * others. A block keeps its own checksum too, so it is sound again if its data comes back. */
struct losses {
	uint32_t checksums[CHUNK_BLOCKS];
};

void losses_get(const struct object *object, uint64_t chunk, struct losses *losses);

/* These commit. Forgetting may wait. */
void losses_put(const struct object *object, uint64_t chunk, struct losses *losses);
void losses_forget(const struct object *object);

/* Adds the changed chunks to the batch. */
void checksums_stage(struct object *object);

/* Drops the chunks from memory, changed or not. */
void checksums_uncache(struct object *object);
