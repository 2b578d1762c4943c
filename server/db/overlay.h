/* The overlay: the latest edit of each record that the journal holds and RocksDB does not. */
#pragma once

#include "layout/codec.h"

struct edit {
	struct blob key;
	bool exists; /* if not, the record is deleted */
	struct blob value;
};

/* A batch is a series of these. */
void codec_edit(struct codec *codec, struct edit *edit);

void overlay_add(struct blob batch);

/* NULL if the record has no edit. Valid until the overlay next changes. */
const struct edit *overlay_find(struct blob key);

bool overlay_is_empty(void);

/* Gives up all the edits, in the order of their keys. */
void overlay_drain(void (*take)(void *context, const struct edit *edit), void *context);
