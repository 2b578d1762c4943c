/* Sending and receiving with deadlines. A missed deadline shuts the socket down, which ends
 * whatever waits on it, so no I/O ever has to be cancelled. */
#include "server/net/stream.h"

#include "common/base/clock.h"
#include "server/loop/io.h"
#include "server/runtime/this_daemon.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static struct stream *streams;

void stream_init(struct stream *stream, int fd, uint32_t timeout_ms)
{
	*stream = (struct stream){.fd = fd, .timeout_ms = timeout_ms};
	DL_APPEND(streams, stream);
}

void stream_fini(struct stream *stream)
{
	DL_DELETE(streams, stream);
	close(stream->fd);
}

void stream_cut(struct stream *stream)
{
	stream->cut = true;
	shutdown(stream->fd, SHUT_RDWR);
}

void streams_cut_overdue(void)
{
	uint64_t now_ms = clock_ms();
	struct stream *stream;

	DL_FOREACH(streams, stream)
		if (stream->deadline_ms && stream->deadline_ms < now_ms)
			stream_cut(stream);
}

uint64_t stream_waited_ms(const struct stream *stream)
{
	return stream->deadline_ms ? clock_ms() + stream->timeout_ms - stream->deadline_ms : 0;
}

bool stream_is_open(const struct stream *stream)
{
	return !stream->cut && poll(&(struct pollfd){stream->fd, POLLRDHUP, 0}, 1, 0) == 0;
}

static int64_t receive_some(struct stream *stream, void *data, size_t bytes, bool likely_there)
{
	int64_t received = likely_there ? recv(stream->fd, data, bytes, 0) : -1;

	if (received < 0)
		received = io_receive(stream->fd, data, bytes);
	if (stream->cut)
		return -ETIMEDOUT;
	if (received > 0)
		this_daemon.counters.bytes_received += (uint64_t)received;
	return received == 0 ? -ECONNRESET : received;
}

static int refill(struct stream *stream, bool likely_there)
{
	int64_t received =
		receive_some(stream, stream->buffer, sizeof(stream->buffer), likely_there);

	stream->start = 0;
	stream->end = received < 0 ? 0 : (size_t)received;
	return received < 0 ? (int)received : 0;
}

int stream_await(struct stream *stream)
{
	return stream->start < stream->end ? 0 : refill(stream, false);
}

static int64_t receive_part(struct stream *stream, uint8_t *data, size_t bytes)
{
	if (stream->start == stream->end) {
		if (bytes >= sizeof(stream->buffer))
			return receive_some(stream, data, bytes, true);

		int error = refill(stream, true);
		if (error)
			return error;
	}
	bytes = MIN(bytes, stream->end - stream->start);
	memcpy(data, stream->buffer + stream->start, bytes);
	stream->start += bytes;
	return (int64_t)bytes;
}

int stream_receive(struct stream *stream, void *data, size_t bytes)
{
	int64_t result = stream->cut ? -ETIMEDOUT : 0;

	stream->deadline_ms = clock_ms() + stream->timeout_ms;
	for (size_t done = 0; done < bytes && result >= 0; done += (size_t)result)
		result = receive_part(stream, (uint8_t *)data + done, bytes - done);
	stream->deadline_ms = 0;
	if (result < 0)
		stream->cut = true;
	return result < 0 ? (int)result : 0;
}

int stream_receive_header(struct stream *stream, struct frame *frame)
{
	uint8_t header[FRAME_HEADER_BYTES];
	int error = stream_receive(stream, header, sizeof(header));

	return error ? error : frame_decode(header, frame);
}

static void consume(struct msghdr *message, size_t bytes)
{
	while (message->msg_iovlen > 0 && bytes >= message->msg_iov->iov_len) {
		bytes -= message->msg_iov->iov_len;
		message->msg_iov++;
		message->msg_iovlen--;
	}
	if (bytes > 0) {
		message->msg_iov->iov_base = (char *)message->msg_iov->iov_base + bytes;
		message->msg_iov->iov_len -= bytes;
	}
}

int stream_send(struct stream *stream, struct frame frame, struct blob body, struct blob payload)
{
	uint8_t header[FRAME_HEADER_BYTES];
	struct iovec parts[] = {{header, sizeof(header)},
				{(void *)body.data, body.bytes},
				{(void *)payload.data, payload.bytes}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_LENGTH(parts)};
	int error = 0;

	frame.body_bytes = (uint32_t)body.bytes;
	frame.payload_bytes = payload.bytes;
	frame_encode(&frame, header);
	stream->deadline_ms = clock_ms() + stream->timeout_ms;
	while (message.msg_iovlen > 0 && !error) {
		ssize_t sent = sendmsg(stream->fd, &message, MSG_NOSIGNAL);

		if (stream->cut)
			error = -ETIMEDOUT;
		else if (sent >= 0)
			consume(&message, (size_t)sent);
		else
			error = errno == EAGAIN ? io_poll(stream->fd, POLLOUT) : -errno;
	}
	stream->deadline_ms = 0;
	if (error)
		stream->cut = true;
	return error;
}
