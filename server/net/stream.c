/* Sending and receiving with deadlines. A missed deadline shuts the socket down, which ends
 * whatever waits on it, so no I/O ever has to be cancelled. */
#include "server/net/stream.h"

#include "common/base/clock.h"
#include "common/net/local.h"
#include "server/loop/fiber.h"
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
	shared_fini(&stream->shared);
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

void stream_choose_queue(struct stream *stream, enum send_queue queue)
{
	if (!stream_is_shared(stream))
		tcp_choose_queue(stream->fd, &stream->queue, queue);
	else if (queue == QUEUE_SHORT)
		slots_shorten_queue(&stream->shared.slots);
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

static int peek(struct stream *stream, struct iovec *next)
{
	int error = shared_peek(&stream->shared, next);

	return stream->cut ? -ETIMEDOUT : error;
}

static void consume_shared(struct stream *stream, size_t bytes)
{
	slots_consume(&stream->shared.slots, bytes);
	this_daemon.counters.bytes_received += bytes;
	this_daemon.counters.shared_memory_bytes += bytes;
}

/* A caller that is always ready must not keep the others from their turns. */
int stream_await(struct stream *stream)
{
	if (stream_is_shared(stream)) {
		fiber_pace();
		return peek(stream, &(struct iovec){0});
	}
	return stream->start < stream->end ? 0 : refill(stream, false);
}

static int64_t receive_shared_part(struct stream *stream, uint8_t *data, size_t bytes)
{
	struct iovec next;
	int error = peek(stream, &next);

	if (error)
		return error;
	bytes = MIN(bytes, next.iov_len);
	memcpy(data, next.iov_base, bytes);
	consume_shared(stream, bytes);
	fiber_pace();
	return (int64_t)bytes;
}

static int64_t receive_part(struct stream *stream, uint8_t *data, size_t bytes)
{
	if (stream_is_shared(stream))
		return receive_shared_part(stream, data, bytes);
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

static void begin_wait(struct stream *stream)
{
	stream->deadline_ms = clock_ms() + stream->timeout_ms;
}

static int end_wait(struct stream *stream, int error)
{
	stream->deadline_ms = 0;
	stream->cut |= error != 0;
	return error;
}

int stream_receive(struct stream *stream, void *data, size_t bytes)
{
	int64_t result = stream->cut ? -ETIMEDOUT : 0;

	begin_wait(stream);
	for (size_t done = 0; done < bytes && result >= 0; done += (size_t)result)
		result = receive_part(stream, (uint8_t *)data + done, bytes - done);
	return end_wait(stream, (int)MIN(result, 0));
}

int stream_receive_in_place(struct stream *stream, size_t bytes, uint8_t **data)
{
	struct iovec next;

	begin_wait(stream);

	int error = peek(stream, &next);

	*data = !error && next.iov_len >= bytes ? next.iov_base : NULL;
	if (*data)
		consume_shared(stream, bytes);
	return end_wait(stream, error);
}

static int reserve(struct stream *stream, struct slot_space *space)
{
	int error = shared_reserve(&stream->shared, space);

	return stream->cut ? -ETIMEDOUT : error;
}

int stream_reserve_in_place(struct stream *stream, uint8_t **data)
{
	struct slot_space space;

	begin_wait(stream);

	int error = reserve(stream, &space);

	shared_touch(&stream->shared);
	*data = space.data;
	return end_wait(stream, error);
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
	if (message->msg_iovlen > 0 && bytes > 0) {
		message->msg_iov->iov_base = (char *)message->msg_iov->iov_base + bytes;
		message->msg_iov->iov_len -= bytes;
	}
}

static int send_to_socket(struct stream *stream, struct msghdr *message)
{
	int error = 0;

	while (message->msg_iovlen > 0 && !error) {
		ssize_t sent = sendmsg(stream->fd, message, MSG_NOSIGNAL);

		if (stream->cut)
			error = -ETIMEDOUT;
		else if (sent >= 0)
			consume(message, (size_t)sent);
		else
			error = errno == EAGAIN ? io_poll(stream->fd, POLLOUT) : -errno;
	}
	return error;
}

/* Copies as much as fits, and stops at what lies in the slot's data already. */
static size_t fill(struct msghdr *message, uint8_t *place, size_t capacity, const uint8_t *data)
{
	size_t used = 0;

	while (message->msg_iovlen > 0 && used < capacity && message->msg_iov->iov_base != data) {
		size_t bytes = MIN(message->msg_iov->iov_len, capacity - used);

		memcpy(place + used, message->msg_iov->iov_base, bytes);
		consume(message, bytes);
		used += bytes;
	}
	return used;
}

static int send_to_slots(struct stream *stream, struct msghdr *message)
{
	while (message->msg_iovlen > 0) {
		struct slot_space space;
		int error = reserve(stream, &space);

		if (error)
			return error;

		size_t head_bytes = fill(message, space.head, SLOT_HEAD_BYTES, space.data);
		size_t data_bytes = fill(message, space.data, SLOT_DATA_BYTES, space.data);

		if (message->msg_iovlen > 0 && message->msg_iov->iov_base == space.data) {
			data_bytes = message->msg_iov->iov_len;
			consume(message, data_bytes);
		}
		if (data_bytes > 0)
			shared_touch(&stream->shared);
		slots_publish(&stream->shared.slots, head_bytes, data_bytes);
		this_daemon.counters.shared_memory_bytes += head_bytes + data_bytes;
	}
	return 0;
}

int stream_send(struct stream *stream, struct frame frame, struct blob body, struct blob payload)
{
	uint8_t header[FRAME_HEADER_BYTES];
	struct iovec parts[] = {{header, sizeof(header)},
				{(void *)body.data, body.bytes},
				{(void *)payload.data, payload.bytes}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_LENGTH(parts)};

	frame.body_bytes = (uint32_t)body.bytes;
	frame.payload_bytes = payload.bytes;
	frame_encode(&frame, header);
	begin_wait(stream);
	return end_wait(stream, stream_is_shared(stream) ? send_to_slots(stream, &message)
							 : send_to_socket(stream, &message));
}

int stream_share(struct stream *stream, struct frame frame, struct blob body)
{
	uint8_t header[FRAME_HEADER_BYTES];
	struct iovec parts[] = {{header, sizeof(header)}, {(void *)body.data, body.bytes}};
	int fd = shared_create(&stream->shared, stream->fd);

	if (fd < 0)
		return fd;
	frame.body_bytes = (uint32_t)body.bytes;
	frame_encode(&frame, header);

	int error = local_send(stream->fd, parts, ARRAY_LENGTH(parts), fd);

	close(fd);
	return error;
}
