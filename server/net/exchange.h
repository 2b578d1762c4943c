/* Whole messages on a stream: all replies, and the small requests that this daemon sends. */
#pragma once

#include "layout/wire/messages.h"
#include "server/net/stream.h"

/* Sends a reply, with a body if the frame's status is 0. Waits. */
MUST_CHECK int exchange_reply(struct stream *stream, struct frame frame, union reply *reply,
			      struct blob payload);

/* Sends a request. Waits. */
MUST_CHECK int exchange_request(struct stream *stream, struct request *request,
				struct blob payload);

/* Waits for the reply to the oldest request. Returns 0 if it came, with its status in *answer. For
 * a reply that is a blob, reply->bytes must be a buffer, into which its body is read. */
MUST_CHECK int exchange_await_reply(struct stream *stream, uint32_t operation, union reply *reply,
				    struct frame *answer);

/* Both of those, for a request with no payload. */
MUST_CHECK int exchange_call(struct stream *stream, struct request *request, union reply *reply,
			     struct frame *answer);
