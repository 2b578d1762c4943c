/* Payload goes straight between the caller's memory and the slots, whatever its pattern. */
#include "client_lib/net/shared.h"

#include <string.h>
#include <sys/socket.h>

static size_t take(struct iovec *source, uint8_t *place, size_t capacity)
{
	size_t bytes = MIN(source->iov_len, capacity);

	if (bytes == 0)
		return 0;
	memcpy(place, source->iov_base, bytes);
	*source = (struct iovec){(uint8_t *)source->iov_base + bytes, source->iov_len - bytes};
	return bytes;
}

/* A payload begins a slot's data, so that the daemon finds whole windows there. */
ssize_t shared_send(struct slots *slots, struct iovec unsent[2], struct flow *flow)
{
	struct slot_space space;

	if (!slots_reserve(slots, &space))
		return -EAGAIN;

	size_t head_bytes = take(&unsent[0], space.head, SLOT_HEAD_BYTES);

	head_bytes += take(&unsent[1], space.head + head_bytes, SLOT_HEAD_BYTES - head_bytes);

	size_t data_bytes = take(&unsent[1], space.data, SLOT_DATA_BYTES);

	if (data_bytes == 0 && flow) {
		data_bytes = MIN(flow->bytes - flow->moved_bytes, SLOT_DATA_BYTES);
		flow_copy(flow, space.data, data_bytes, COPY_GATHER);
	}
	slots_publish(slots, head_bytes, data_bytes);
	return (ssize_t)(head_bytes + data_bytes);
}

ssize_t shared_receive(struct slots *slots, void *place, size_t bytes)
{
	struct iovec next;
	int error = slots_peek(slots, &next);

	if (error)
		return error;
	bytes = take(&next, place, bytes);
	slots_consume(slots, bytes);
	return (ssize_t)bytes;
}

ssize_t shared_receive_payload(struct slots *slots, struct flow *flow, uint64_t bytes)
{
	struct iovec next;
	int error = slots_peek(slots, &next);

	if (error)
		return error;
	bytes = MIN(bytes, next.iov_len);
	flow_copy(flow, next.iov_base, bytes, COPY_SCATTER);
	slots_consume(slots, bytes);
	return (ssize_t)bytes;
}

int shared_wake_up(const struct slots *slots)
{
	uint8_t wakings[64];
	ssize_t received = recv(slots->socket_fd, wakings, sizeof(wakings), 0);

	if (received < 0)
		return errno == EAGAIN || errno == EINTR ? 0 : -errno;
	return received == 0 ? -ECONNRESET : 0;
}
