/* Chunks of checksums, cached by each object in slots that their numbers choose. */
#include "server/objects/checksums.h"

#include "server/db/removal.h"
#include <endian.h>
#include <isa-l/crc.h>

#define DELETIONS_PER_BATCH 1024
#define FEW_CHUNKS 4

struct chunk {
	uint64_t index;
	bool dirty;
	uint32_t checksums[CHUNK_BLOCKS]; /* little-endian; stored without trailing zeros */
};

uint32_t checksum_of(const uint8_t block[BLOCK_BYTES])
{
	return crc32_iscsi((uint8_t *)block, BLOCK_BYTES, 0);
}

static struct key key_of_chunk(const struct object *object, uint64_t index)
{
	return key_of_pair(TABLE_CHECKSUMS, object->inode, index);
}

static void decode_chunk(struct codec *codec, void *record)
{
	struct chunk *chunk = record;

	codec_fixed(codec, chunk->checksums, MIN(codec->limit, sizeof(chunk->checksums)));
}

static void stage_chunk(const struct object *object, struct chunk *chunk)
{
	size_t count = CHUNK_BLOCKS;

	if (!chunk || !chunk->dirty)
		return;
	while (count > 0 && chunk->checksums[count - 1] == 0)
		count--;
	if (count > 0 || chunk->index * CHUNK_BYTES < object->record.lost_length)
		db_put_bytes(key_of_chunk(object, chunk->index),
			     (struct blob){chunk->checksums, count * sizeof(chunk->checksums[0])});
	else
		db_delete(key_of_chunk(object, chunk->index));
	chunk->dirty = false;
}

static void load_chunk(const struct object *object, struct chunk *chunk)
{
	uint64_t start = chunk->index * CHUNK_BYTES;

	if (start >= object->record.length ||
	    db_get(key_of_chunk(object, chunk->index), decode_chunk, chunk))
		return;
	for (size_t i = 0; i < CHUNK_BLOCKS && start + i * BLOCK_BYTES < object->record.lost_length;
	     i++)
		chunk->checksums[i] = CHECKSUM_LOST;
}

static struct chunk *chunk_for(struct object *object, uint64_t block)
{
	uint64_t index = block / CHUNK_BLOCKS;
	struct chunk **slot = &object->chunks[index % CHUNKS_CACHED];

	if (*slot && (*slot)->index == index)
		return *slot;
	if (*slot) {
		stage_chunk(object, *slot);
		db_commit();
	} else {
		*slot = allocate(sizeof(**slot));
	}
	**slot = (struct chunk){.index = index};
	load_chunk(object, *slot);
	return *slot;
}

uint32_t checksum_get(struct object *object, uint64_t block)
{
	return le32toh(chunk_for(object, block)->checksums[block % CHUNK_BLOCKS]);
}

uint32_t checksum_of_tail(struct object *object)
{
	uint64_t length = object->record.length;

	return length % BLOCK_BYTES ? checksum_get(object, length / BLOCK_BYTES) : 0;
}

void checksum_set(struct object *object, uint64_t block, uint32_t checksum)
{
	struct chunk *chunk = chunk_for(object, block);

	chunk->checksums[block % CHUNK_BLOCKS] = htole32(checksum);
	chunk->dirty = object->dirty = true;
}

/* Returns where to go on, if there were more than one batch should hold. */
static uint64_t delete_stored_chunks(const struct object *object, uint64_t first, uint64_t end)
{
	struct scan scan;
	unsigned count = 0;

	scan_init(&scan, key_of_chunk(object, first), key_of_chunk(object, end));
	while (count < DELETIONS_PER_BATCH && scan_next(&scan)) {
		scan_delete(&scan);
		count++;
	}
	scan_fini(&scan);
	return count == DELETIONS_PER_BATCH ? scan.numbers[1] + 1 : end;
}

static void delete_chunks(struct object *object, uint64_t first, uint64_t end)
{
	for (size_t i = 0; i < CHUNKS_CACHED; i++) {
		struct chunk *chunk = object->chunks[i];

		if (chunk && chunk->index >= first && chunk->index < end) {
			free(chunk);
			object->chunks[i] = NULL;
		}
	}
	while (first < end) {
		if (end - first <= FEW_CHUNKS)
			db_delete(key_of_chunk(object, first++));
		else
			first = delete_stored_chunks(object, first, end);
		db_commit();
		fiber_pace();
	}
}

/* Keeps chunks that have been deleted from counting as lost. Only cutting brings lost_length to 0:
 * until then, it is no news that the object's file is short. */
static void spare_chunks(struct object *object, uint64_t first, uint64_t end, bool cutting)
{
	uint64_t lost_end = round_up(object->record.lost_length, CHUNK_BYTES) / CHUNK_BYTES;
	bool ends_loss = end >= lost_end;

	if (first >= lost_end)
		return;
	if (ends_loss)
		end = cutting ? first : MAX(first, 1);
	for (; first < end; first++) {
		db_put_bytes(key_of_chunk(object, first), (struct blob){"", 0});
		db_commit();
		fiber_pace();
	}
	if (ends_loss) {
		object->record.lost_length = end * CHUNK_BYTES;
		object->dirty = true;
	}
}

void checksums_clear(struct object *object, uint64_t first, uint64_t end)
{
	const struct object_record *record = &object->record;
	bool cutting = end == ALL_BLOCKS;

	if (cutting && first == 0 && record->damaged)
		losses_forget(object);
	/* Only an earlier run can have stored chunks past the length that the record has. */
	if (!object_needs_recovery(object))
		end = MIN(end, round_up(record->length, CHUNK_BYTES) / BLOCK_BYTES);
	for (; first < end && first % CHUNK_BLOCKS != 0; first++)
		checksum_set(object, first, 0);
	for (; first < end && end != ALL_BLOCKS && end % CHUNK_BLOCKS != 0; end--)
		checksum_set(object, end - 1, 0);
	if (first >= end)
		return;
	delete_chunks(object, first / CHUNK_BLOCKS, end / CHUNK_BLOCKS);
	spare_chunks(object, first / CHUNK_BLOCKS, end / CHUNK_BLOCKS, cutting);
}

uint64_t checksums_next_stored(struct object *object, uint64_t start, uint64_t end)
{
	struct scan scan;

	checksums_stage(object);
	db_commit();
	scan_init(&scan, key_of_chunk(object, start / CHUNK_BYTES),
		  key_of_chunk(object, round_up(end, CHUNK_BYTES) / CHUNK_BYTES));

	uint64_t next = scan_next(&scan) ? MAX(start, scan.numbers[1] * CHUNK_BYTES) : end;

	scan_fini(&scan);
	return next;
}

static void codec_losses(struct codec *codec, void *record)
{
	struct losses *losses = record;

	for (size_t i = 0; i < CHUNK_BLOCKS; i++) {
		uint32_t inverse = ~losses->checksums[i];

		codec_u32(codec, &inverse);
		losses->checksums[i] = ~inverse;
	}
}

void losses_get(const struct object *object, uint64_t chunk, struct losses *losses)
{
	for (size_t i = 0; i < CHUNK_BLOCKS; i++)
		losses->checksums[i] = CHECKSUM_LOST;
	if (object->record.damaged)
		db_get(key_of_pair(TABLE_LOSSES, object->inode, chunk), codec_losses, losses);
}

void losses_put(const struct object *object, uint64_t chunk, struct losses *losses)
{
	db_put(key_of_pair(TABLE_LOSSES, object->inode, chunk), codec_losses, losses);
	db_commit();
}

void losses_forget(const struct object *object)
{
	removal_in_batches(TABLE_LOSSES, object->inode);
}

void checksums_stage(struct object *object)
{
	for (size_t i = 0; i < CHUNKS_CACHED; i++)
		stage_chunk(object, object->chunks[i]);
}

void checksums_uncache(struct object *object)
{
	for (size_t i = 0; i < CHUNKS_CACHED; i++) {
		free(object->chunks[i]);
		object->chunks[i] = NULL;
	}
}
