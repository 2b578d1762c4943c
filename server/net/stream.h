/* A socket that carries frames, used by one fiber. Functions that may wait return 0, or a negative
 * errno after which the stream is good for nothing. */
#pragma once

#include "common/net/tcp.h"
#include "layout/codec.h"
#include "layout/wire/frame.h"

#define STREAM_BUFFER_BYTES (8 * KIB)

struct stream {
	int fd;
	bool cut;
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

/* Waits, without a deadline, until there is something to receive. */
MUST_CHECK int stream_await(struct stream *stream);

/* These wait. */
MUST_CHECK int stream_receive(struct stream *stream, void *data, size_t bytes);
MUST_CHECK int stream_receive_header(struct stream *stream, struct frame *frame);
MUST_CHECK int stream_send(struct stream *stream, struct frame frame, struct blob body,
			   struct blob payload);
