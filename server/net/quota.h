/* Limits how many requests of each large kind hold memory at once. The others queue. */
#pragma once

#include "layout/wire/frame.h"
#include "server/net/stream.h"

#define SMALL_BODY_BYTES (2 * KIB) /* needs no quota */

struct quota_use {
	struct quota *quota; /* NULL if the request is a small one */
	struct stream *stream;
	struct quota_use *prev, *next;
};

/* Call before receiving the request's body. Waits. */
void quota_take(struct quota_use *use, struct stream *stream, struct frame request);

/* Call after sending its reply. */
void quota_give(struct quota_use *use);
