/* A socket, or the memory shared through one, that carries frames, used by one fiber. Functions
 * that may wait return 0, or a negative errno after which the stream is good for nothing. */
#pragma once

#include "common/net/tcp.h"
#include "layout/codec.h"
#include "layout/wire/frame.h"
#include "server/net/shared.h"

#define STREAM_BUFFER_BYTES (8 * KIB)

struct stream {
	int fd;
	bool cut;
	bool is_local; /* it shares memory from the end of its handshake */
	struct shared shared;
	enum send_queue queue;
	uint32_t timeout_ms;  /* for each send or receive, as a whole */
	uint64_t deadline_ms; /* of the one under way; 0 if none is */
	size_t start, end;    /* of what has been received ahead */
	uint8_t buffer[STREAM_BUFFER_BYTES];
	struct stream *prev, *next;
};

/* The stream owns the socket. */
void stream_init(struct stream *stream, int fd, uint32_t timeout_ms);
void stream_fini(struct stream *stream);

/* Makes what the stream's fiber is waiting for fail, and all that it tries later. */
void stream_cut(struct stream *stream);

/* Cuts the streams that are past their deadlines. */
void streams_cut_overdue(void);

/* For how long the send or receive under way has lasted; 0 if there is none. */
uint64_t stream_waited_ms(const struct stream *stream);

/* Whether the other side is still there, as far as is known. */
bool stream_is_open(const struct stream *stream);

/* For the next reply, before any of it is sent. */
void stream_choose_queue(struct stream *stream, enum send_queue queue);

/* Waits, without a deadline, until there is something to receive. */
MUST_CHECK int stream_await(struct stream *stream);

/* Sends the handshake's last reply, with the memory for all that follows. */
MUST_CHECK int stream_share(struct stream *stream, struct frame frame, struct blob body);

static inline bool stream_is_shared(const struct stream *stream)
{
	return stream->shared.slots.memory;
}

/* For a shared stream, which these wait for. The first receives bytes in place, until the next
 * call, or gives NULL if they do not lie together. The second gives room for SLOT_DATA_BYTES of
 * payload, which stream_send() then need not copy. */
MUST_CHECK int stream_receive_in_place(struct stream *stream, size_t bytes, uint8_t **data);
MUST_CHECK int stream_reserve_in_place(struct stream *stream, uint8_t **data);

/* These wait. */
MUST_CHECK int stream_receive(struct stream *stream, void *data, size_t bytes);
MUST_CHECK int stream_receive_header(struct stream *stream, struct frame *frame);
MUST_CHECK int stream_send(struct stream *stream, struct frame frame, struct blob body,
			   struct blob payload);
