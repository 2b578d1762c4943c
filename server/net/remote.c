/* A pool of streams. One that fails is closed. */
#include "server/net/remote.h"

#include "server/net/exchange.h"
#include "server/net/handshake.h"
#include "server/runtime/this_daemon.h"

struct remote_stream {
	struct stream stream; /* first, so that either pointer is the other */
	struct remote_stream *prev, *next;
};

static void close_stream(struct remote *remote, struct remote_stream *pooled)
{
	stream_fini(&pooled->stream);
	free(pooled);
	remote->stream_count--;
}

bool remote_close_an_idle_one(struct remote *remote)
{
	struct remote_stream *pooled = remote->idle;

	if (!pooled)
		return false;
	remote->idle = pooled->next;
	close_stream(remote, pooled);
	return true;
}

int remote_give_back(struct remote *remote, struct stream *stream, int error)
{
	struct remote_stream *pooled = (struct remote_stream *)stream;

	DL_DELETE(remote->busy, pooled);
	if (error)
		close_stream(remote, pooled);
	else
		LL_PREPEND(remote->idle, pooled);
	return error;
}

bool remote_is_connected(struct remote *remote)
{
	while (remote->idle && !stream_is_open(&remote->idle->stream))
		remote_close_an_idle_one(remote);
	return remote->idle;
}

int remote_connect(struct remote *remote)
{
	if (remote->idle)
		return 0;

	int fd = tcp_connect(&remote->address);

	if (fd < 0)
		return fd;

	struct remote_stream *pooled = allocate(sizeof(*pooled));

	stream_init(&pooled->stream, fd, remote->timeout_ms);
	DL_APPEND(remote->busy, pooled);
	remote->stream_count++;
	return remote_give_back(remote, &pooled->stream,
				handshake_offer(&pooled->stream, remote->target, remote->copy));
}

int remote_take(struct remote *remote, struct stream **stream)
{
	int error = remote_connect(remote);

	if (error)
		return error;

	struct remote_stream *pooled = remote->idle;

	remote->idle = pooled->next;
	DL_APPEND(remote->busy, pooled);
	*stream = &pooled->stream;
	return 0;
}

int remote_call(struct remote *remote, struct request *request, union reply *reply,
		struct frame *answer)
{
	struct stream *stream;
	int error = remote_take(remote, &stream);

	return error ? error
		     : remote_give_back(remote, stream,
					exchange_call(stream, request, reply, answer));
}

uint64_t remote_waited_ms(const struct remote *remote)
{
	const struct remote_stream *pooled;
	uint64_t longest_ms = 0;

	DL_FOREACH(remote->busy, pooled)
		longest_ms = MAX(longest_ms, stream_waited_ms(&pooled->stream));
	return longest_ms;
}

void remote_cut(struct remote *remote)
{
	struct remote_stream *pooled;

	while (remote_close_an_idle_one(remote))
		continue;
	DL_FOREACH(remote->busy, pooled)
		stream_cut(&pooled->stream);
}
