/* Walks a target's spans of the stream through the memory pattern. */
#include "client_lib/net/flow.h"

#include "common/base/buffer.h"

#include <stdlib.h>

#define STAGING_BYTES (256 * KIB)
#define IN_PLACE_BYTES_MIN (32 * KIB) /* below this, a system call costs more than a copy */

void flow_rewind(struct flow *flow)
{
	flow->moved_bytes = flow->placed_bytes = 0;
	flow->left_at = NULL;
	flow->next_span = 0;
	flow->next_share = flow->share;
	flow->current = (struct span){0};
	flow->pending = (struct iovec){0};
}

void flow_fini(struct flow *flow)
{
	free(flow->staging);
	flow->staging = NULL;
}

/* What is left of the current span, as a range of the memory's stream. Bytes must be left. */
static struct span next_span(struct flow *flow)
{
	while (flow->current.start == flow->current.end) {
		struct slice slice = {0};

		if (flow->spans) {
			flow->current = flow->spans[flow->next_span++];
		} else {
			bool found = share_next(&flow->next_share, &slice);

			assert(found);
			flow->current = (struct span){slice.stream_start, slice.stream_end};
		}
	}
	return (struct span){flow->current.start - flow->memory->stream_offset,
			     flow->current.end - flow->memory->stream_offset};
}

static void pass(struct flow *flow, uint64_t bytes)
{
	flow->current.start += bytes;
	flow->placed_bytes += bytes;
}

static void copy_packed(struct flow *flow, uint8_t *buffer, size_t bytes,
			enum copy_direction direction)
{
	for (size_t done = 0; done < bytes;) {
		struct span span = next_span(flow);
		uint64_t part = MIN(span.end - span.start, bytes - done);

		pattern_copy(flow->memory->pattern, flow->memory->base, span.start,
			     span.start + part, buffer + done, direction);
		pass(flow, part);
		done += part;
	}
}

void flow_copy(struct flow *flow, uint8_t *buffer, size_t bytes, enum copy_direction direction)
{
	copy_packed(flow, buffer, bytes, direction);
	flow->moved_bytes += bytes;
}

/* Points pending at the next run in memory, or at the staging buffer. */
static int choose_buffer(struct flow *flow)
{
	struct span span = next_span(flow);
	struct runs run = pattern_run_at(flow->memory->pattern, span.start);
	uint64_t bytes = MIN(run.bytes, span.end - span.start);
	uint64_t left = flow->bytes - flow->placed_bytes;

	if (bytes >= IN_PLACE_BYTES_MIN || bytes == left) {
		flow->pending = (struct iovec){(void *)(flow->memory->base + (uintptr_t)run.offset),
					       MIN(bytes, GIB)};
		return 0;
	}
	if (!flow->staging)
		flow->staging = buffer_new(MIN(flow->bytes, STAGING_BYTES));
	flow->pending = (struct iovec){flow->staging, MIN(left, STAGING_BYTES)};
	return flow->staging ? 0 : -ENOMEM;
}

static bool is_staged(const struct flow *flow)
{
	return flow->staging && flow->pending.iov_base == flow->staging;
}

int flow_output(struct flow *flow, struct iovec *output)
{
	if (flow->pending.iov_len == 0) {
		int error = choose_buffer(flow);

		if (error)
			return error;
		if (is_staged(flow))
			copy_packed(flow, flow->staging, flow->pending.iov_len, COPY_GATHER);
		else
			pass(flow, flow->pending.iov_len);
	}
	*output = flow->pending;
	return 0;
}

void flow_sent(struct flow *flow, size_t bytes)
{
	flow->pending.iov_base = (char *)flow->pending.iov_base + bytes;
	flow->pending.iov_len -= bytes;
	flow->moved_bytes += bytes;
}

int flow_input(struct flow *flow, struct iovec *input)
{
	int error = choose_buffer(flow);

	*input = flow->pending;
	return error;
}

void flow_received(struct flow *flow, size_t bytes)
{
	if (is_staged(flow))
		copy_packed(flow, flow->staging, bytes, COPY_SCATTER);
	else
		pass(flow, bytes);
	flow->moved_bytes += bytes;
}
