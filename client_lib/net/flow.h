/* One target's payload in a transfer: the parts of the stream that fall to it, and their places in
 * the caller's memory. Long runs are sent and received in place; short ones are packed. */
#pragma once

#include "client_lib/net/pages.h"
#include "layout/datatype/share.h"
#include "layout/datatype/walk.h"

#include <sys/uio.h>

/* Where a transfer's stream lies in memory. */
struct memory {
	struct pattern pattern;
	uintptr_t base;
	uint64_t stream_offset;    /* the byte of the file's stream that the first one here is */
	const struct pages *pages; /* that hold it and may be lent to sockets, or NULL */
};

struct span {
	uint64_t start, end;
};

/* Set the first fields, zero the rest, and call flow_rewind() before each use. */
struct flow {
	const struct memory *memory;
	uint64_t bytes;
	const struct span *spans; /* of the stream; if NULL, share gives them */
	struct share share;
	bool may_be_left; /* in the slots in which it arrives, instead of going to memory */

	uint8_t *left_at; /* where it then lies, until call_fini() */
	uint64_t moved_bytes;
	uint64_t placed_bytes; /* whose places have been gone through */
	size_t next_span;
	struct share next_share;
	struct span current;
	struct iovec pending; /* being sent or received */
	uint8_t *staging;
};

void flow_rewind(struct flow *flow);
void flow_fini(struct flow *flow);

/* In place of the four below: copies the next bytes to or from a buffer of the caller's. */
void flow_copy(struct flow *flow, uint8_t *buffer, size_t bytes, enum copy_direction direction);

/* The next bytes to send, and how many of them have gone. */
MUST_CHECK int flow_output(struct flow *flow, struct iovec *output);
void flow_sent(struct flow *flow, size_t bytes);

/* The place for the next bytes to receive, and how many have come. */
MUST_CHECK int flow_input(struct flow *flow, struct iovec *input);
void flow_received(struct flow *flow, size_t bytes);
