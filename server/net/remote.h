/* Connections from this daemon to another one, kept for the next call. */
#pragma once

#include "layout/wire/messages.h"
#include "server/net/stream.h"

/* Set the first four, and zero the rest. */
struct remote {
	uint32_t target;
	uint32_t copy; /* 0 for the target's primary */
	uint32_t timeout_ms;
	struct address address; /* for the next connection */

	struct remote_stream *idle, *busy;
	unsigned stream_count;
};

/* Whether a call would need no new connection. */
bool remote_is_connected(struct remote *remote);

/* Makes a connection, unless one is idle. Waits, and returns 0 or a negative errno. */
MUST_CHECK int remote_connect(struct remote *remote);

/* Takes an idle stream, after connecting if need be. Waits, and returns 0 or a negative errno. */
MUST_CHECK int remote_take(struct remote *remote, struct stream **stream);

/* After an error the stream is closed. Returns that error. */
int remote_give_back(struct remote *remote, struct stream *stream, int error);

/* Does as exchange_call(), on a stream that it takes and gives back. */
MUST_CHECK int remote_call(struct remote *remote, struct request *request, union reply *reply,
			   struct frame *answer);

/* For how long the call that has been stuck the longest has been so. */
uint64_t remote_waited_ms(const struct remote *remote);

/* Returns whether there was one. */
bool remote_close_an_idle_one(struct remote *remote);

/* Closes the idle connections, and makes the calls under way fail. */
void remote_cut(struct remote *remote);
