/* A ring of buffers, which are used again. */
#include "server/shipping/feed_parts.h"

#include "server/runtime/this_daemon.h"

#define FULL_BYTES (512 * KIB)
#define KEPT_BYTES_MAX (2 * MIB) /* of a buffer, for its next use */

void feed_parts_fini(struct feed_parts *parts)
{
	for (size_t i = 0; i < ARRAY_LENGTH(parts->ring); i++)
		free(parts->ring[i].data);
}

struct feed_part *feed_parts_at(struct feed_parts *parts, uint64_t number)
{
	return &parts->ring[number % ARRAY_LENGTH(parts->ring)];
}

void feed_parts_append(struct feed_parts *parts, struct blob bytes)
{
	struct feed_part *part = feed_parts_at(parts, parts->open);

	if (bytes.bytes > part->capacity - part->bytes) {
		part->capacity = round_up(part->bytes + bytes.bytes, MIB);
		part->data = realloc(part->data, part->capacity); /* NOLINT(bugprone-*): or dies */
		if (!part->data)
			die("out of memory");
	}
	if (bytes.bytes > 0)
		memcpy(part->data + part->bytes, bytes.data, bytes.bytes);
	part->bytes += bytes.bytes;
}

bool feed_parts_open_is_full(struct feed_parts *parts)
{
	return feed_parts_at(parts, parts->open)->bytes >= FULL_BYTES;
}

bool feed_parts_close(struct feed_parts *parts, uint64_t changes)
{
	struct feed_part *part = feed_parts_at(parts, parts->open);

	if (parts->open - parts->oldest == CLOSED_PARTS_MAX ||
	    (part->bytes == 0 && changes == parts->closed_changes))
		return false;
	part->changes = parts->closed_changes = changes;
	feed_parts_at(parts, ++parts->open)->offset = part->offset + part->bytes;
	return true;
}

void feed_parts_drop_oldest(struct feed_parts *parts)
{
	struct feed_part *part = feed_parts_at(parts, parts->oldest++);

	part->bytes = 0;
	if (part->capacity > KEPT_BYTES_MAX) {
		free(part->data);
		*part = (struct feed_part){0};
	}
}
