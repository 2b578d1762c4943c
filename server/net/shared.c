/* Waiting for slots, and the limits on their memory. */
#include "server/net/shared.h"

#include "common/base/failure.h"
#include "common/net/auth.h"
#include "common/net/local.h"
#include "server/loop/io.h"
#include "server/loop/loop.h"
#include "server/runtime/this_daemon.h"

#include <poll.h>

#define SHARED_MAX 256
#define RESIDENT_MAX 64

static uint64_t name;
static unsigned count, resident_count;
static struct shared *resident; /* least recently used first */

int shared_listen(void)
{
	uint64_t wanted = random_id();
	int result = local_is_allowed();

	if (result == 0)
		return -1;
	if (result > 0)
		result = local_listen(wanted);
	if (result < 0)
		log_line("running without shared memory: %s", failure_text(result));
	else
		name = wanted;
	return MAX(result, -1);
}

uint64_t shared_offer(void)
{
	return count < SHARED_MAX ? name : 0;
}

int shared_create(struct shared *shared, int socket_fd)
{
	int fd = count < SHARED_MAX ? slots_create(&shared->slots, socket_fd) : -ENOBUFS;

	count += fd >= 0;
	return fd;
}

static void unlist(struct shared *shared)
{
	if (shared->is_resident)
		DL_DELETE(resident, shared);
	resident_count -= shared->is_resident;
	shared->is_resident = false;
}

void shared_fini(struct shared *shared)
{
	count -= shared->slots.memory != NULL;
	unlist(shared);
	slots_fini(&shared->slots);
}

void shared_touch(struct shared *shared)
{
	unlist(shared);
	if (resident_count == RESIDENT_MAX) {
		slots_unmap_data(&resident->slots);
		unlist(resident);
	}
	DL_APPEND(resident, shared);
	resident_count++;
	shared->is_resident = true;
}

static bool is_ready(const void *slots)
{
	return slots_are_ready(slots);
}

/* What a caller has sent before it died is dropped, as the reset of a TCP connection does it. */
static int await(struct slots *slots)
{
	uint8_t wakings[64];

	if (loop_look_out(is_ready, slots) || !slots_prepare_to_sleep(slots))
		return 0;

	int64_t received = io_receive(slots->socket_fd, wakings, sizeof(wakings));

	if (received < 0)
		return (int)received;
	return poll(&(struct pollfd){slots->socket_fd, POLLRDHUP, 0}, 1, 0) == 0 ? 0 : -ECONNRESET;
}

int shared_peek(struct shared *shared, struct iovec *bytes)
{
	int error;

	while ((error = slots_peek(&shared->slots, bytes)) == -EAGAIN)
		if ((error = await(&shared->slots)))
			break;
	if (!error && shared->slots.unread[1].iov_len > 0)
		shared_touch(shared);
	return error;
}

int shared_reserve(struct shared *shared, struct slot_space *space)
{
	int error = 0;

	while (!error && !slots_reserve(&shared->slots, space))
		error = await(&shared->slots);
	return error;
}
