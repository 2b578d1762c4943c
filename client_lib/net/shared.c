/* Payload goes straight between the caller's memory and the slots, whatever its pattern. */
#include "client_lib/net/shared.h"

#include <string.h>
#include <sys/resource.h>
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

/* Data that is left keeps its connection from other calls. Those must still get descriptors. */
static bool can_spare(int socket_fd)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)socket_fd < limit.rlim_cur / 2;
}

/* A reply in full slots that do not go round the ring lies in one piece, and stays until the next
 * request. One that only begins like that is asked for again. */
static int place_payload(const struct slots *slots, struct flow *flow, struct iovec part)
{
	if (flow->may_be_left && flow->moved_bytes == 0 && part.iov_len == SLOT_DATA_BYTES &&
	    flow->bytes <= SLOTS * SLOT_DATA_BYTES && can_spare(slots->socket_fd))
		flow->left_at = part.iov_base;
	if (!flow->left_at) {
		flow_copy(flow, part.iov_base, part.iov_len, COPY_SCATTER);
	} else if (part.iov_base == flow->left_at + flow->moved_bytes) {
		flow->moved_bytes += part.iov_len;
	} else {
		flow->may_be_left = false;
		return -ECONNRESET;
	}
	return 0;
}

ssize_t shared_receive_payload(struct slots *slots, struct flow *flow, uint64_t bytes)
{
	struct iovec next;
	int error = slots_peek(slots, &next);

	if (error)
		return error;
	bytes = MIN(bytes, next.iov_len);
	error = place_payload(slots, flow, (struct iovec){next.iov_base, bytes});
	slots_consume(slots, bytes);
	return error ? error : (ssize_t)bytes;
}

int shared_wake_up(const struct slots *slots)
{
	uint8_t wakings[64];
	ssize_t received = recv(slots->socket_fd, wakings, sizeof(wakings), 0);

	if (received < 0)
		return errno == EAGAIN || errno == EINTR ? 0 : -errno;
	return received == 0 ? -ECONNRESET : 0;
}
