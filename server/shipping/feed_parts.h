/* The bytes of a feed that its secondary has yet to acknowledge, cut into the parts in which they
 * are sent. The last part is open, and takes new bytes. */
#pragma once

#include "layout/codec.h"

#define CLOSED_PARTS_MAX 4

struct feed_part {
	uint8_t *data;
	size_t bytes, capacity;
	uint64_t offset;  /* in the feed */
	uint64_t changes; /* that the secondary has once it has this part */
};

/* Start with a zeroed one. Parts are numbered from 0. */
struct feed_parts {
	struct feed_part ring[CLOSED_PARTS_MAX + 1];
	uint64_t oldest, open;
	uint64_t closed_changes; /* of the latest closed part */
};

void feed_parts_fini(struct feed_parts *parts);

/* Valid from the oldest to the open one. The data of a closed part stays where it is. */
struct feed_part *feed_parts_at(struct feed_parts *parts, uint64_t number);

void feed_parts_append(struct feed_parts *parts, struct blob bytes);
bool feed_parts_open_is_full(struct feed_parts *parts);

/* Closes the open part, unless it would say nothing new or too many are closed. Returns whether it
 * did. */
bool feed_parts_close(struct feed_parts *parts, uint64_t changes);
void feed_parts_drop_oldest(struct feed_parts *parts);
