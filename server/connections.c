/* Accepts connections, admits their callers, and turns their frames into calls. */
#include "server/connections.h"

#include "common/base/clock.h"
#include "common/base/spin.h"
#include "common/net/tcp.h"
#include "server/dispatch.h"
#include "server/load/load.h"
#include "server/loop/fiber.h"
#include "server/loop/io.h"
#include "server/loop/loop.h"
#include "server/net/exchange.h"
#include "server/net/handshake.h"
#include "server/runtime/this_daemon.h"
#include "server/sessions/sessions.h"
#include "server/shipping/feeds.h"

#include "server/net/quota.h"
#include "server/runtime/descriptors.h"
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define UNPROVED_MAX 1024 /* connections that have not proved themselves yet */
#define UNPROVED_TIMEOUT_MS 5000
#define CALLER_TIMEOUT_MS 30000
#define NEWCOMER_SAFE_MS 1000 /* from being closed to make room, before its first request */
#define ACCEPT_BACKOFF_MS 50
#define ROOM_RETRY_US 5000

struct connection {
	struct stream stream;
	struct session *session;
	uint32_t slot;
	bool is_unproved;
	bool is_from_copy;
	bool is_idle;
	uint64_t safe_until_ms;
	struct connection *prev, *next;
	struct slot_key {
		uint64_t client, slot;
	} slot_key;
	struct hash_link hashed;
};

static struct connection *connections; /* the longest without a request first */
static struct hash by_slot;
static unsigned unproved_count, connection_count;
static struct condition connection_ended;
static unsigned busy_count; /* of clients' connections */
static bool crowded;        /* callers are waiting to be accepted */
static bool closing;
static int local_listener = -1;

static int decode_request(struct call *call, struct blob body)
{
	struct codec decoder;

	if (!operation_name(call->frame.operation))
		return -ENOSYS;
	codec_init_decoder(&decoder, body);
	codec_request(&decoder, &call->request);
	return decoder.error ? -EINVAL : 0;
}

static int answer(struct call *call, struct blob body)
{
	struct change_request change;
	struct frame frame = call->frame;

	call->request.operation = frame.operation;
	call->request.change = &change;
	frame.status = decode_request(call, body);
	if (frame.status == 0)
		frame.status = dispatch(call);
	frame.blocked_on = call->blocked_on;

	struct blob data = frame.status == 0 ? payload_unsent(&call->payload) : (struct blob){0};
	int error = payload_drain(&call->payload);

	return error ? error : exchange_reply(call->stream, frame, &call->reply, data);
}

static int receive_caller(struct call *call)
{
	uint8_t bytes[FRAME_CALLER_BYTES];

	if (!(call->frame.flags & FRAME_CALLER))
		return 0;

	int error = stream_receive(call->stream, bytes, sizeof(bytes));

	if (!error)
		call->caller = frame_decode_caller(bytes);
	return error;
}

static int serve_request(struct connection *connection, struct frame frame)
{
	struct call call = {&connection->stream,
			    connection->session,
			    connection->slot,
			    frame,
			    crowded || busy_count > descriptors.connections / 2,
			    connection->is_from_copy};
	uint8_t small_body[SMALL_BODY_BYTES];
	struct quota_use quota;

	quota_take(&quota, call.stream, frame);

	uint8_t *body =
		frame.body_bytes > SMALL_BODY_BYTES ? allocate(frame.body_bytes) : small_body;
	int error = receive_caller(&call);

	if (!error)
		error = stream_receive(call.stream, body, frame.body_bytes);
	payload_init(&call.payload, call.stream, frame);
	codec_init_encoder(&call.output, FRAME_BODY_BYTES_MAX / 2);
	if (!error)
		error = answer(&call, (struct blob){body, frame.body_bytes});
	codec_fini(&call.output);
	payload_fini(&call.payload);
	if (body != small_body)
		free(body);
	quota_give(&quota);
	return error;
}

/* A client reconnects when it has given up on a connection. Whatever that one still has under way
 * must be over first, or it could overtake the request that is about to be sent again. */
static void take_slot(struct connection *connection, struct slot_key slot_key)
{
	for (;;) {
		struct connection *previous = hash_find(&by_slot, &slot_key, sizeof(slot_key));

		if (!previous)
			break;
		stream_cut(&previous->stream);
		condition_wait(&connection_ended, FOREVER);
	}
	connection->slot_key = slot_key;
	HASH_ADD(&by_slot, connection, slot_key);
}

static int admit(struct connection *connection)
{
	struct hello_request hello;
	struct identity identity;
	struct frame prove;
	union reply reply = {0};
	/* In a crowd, a caller that moved to the local socket would lose its place. */
	int error = handshake_accept(&connection->stream, !crowded, &hello, &identity, &prove);

	connection->is_unproved = false;
	unproved_count--;
	if (error)
		return error;
	connection->stream.timeout_ms = CALLER_TIMEOUT_MS;
	connection->is_from_copy = hello.copy != 0;
	if (hello.client != 0 || hello.grant.inode != 0) {
		uint64_t client = session_client_id(&hello);

		/* One that its client has already left behind must not displace its successor. */
		if (!stream_is_open(&connection->stream))
			return -ECONNRESET;
		take_slot(connection, (struct slot_key){client, hello.slot});
		connection->slot = hello.slot;
		connection->session = session_join(client, &hello);
		if (connection->session) {
			session_describe(connection->session, &reply.renewal);
			load_introduce(connection->session, &identity, &connection->stream);
		} else {
			prove.status = -EUSERS;
		}
		error = feeds_confirm(BASIS_NOTHING, 0,
				      &connection->stream); /* it renews a lease */
	}
	if (!error)
		error = exchange_reply(&connection->stream, prove, &reply, (struct blob){0});
	return error ? error : prove.status;
}

/* Clients' requests may wait for other daemons, for each other or for a lock's holder. So they
 * never take every place, and the requests that let others go on are always served. One that is
 * turned away is sent again. */
static int serve_client(struct connection *connection, struct frame frame)
{
	bool is_urgent = frame.operation < OP_LOOKUP || frame.operation == OP_LOCK ||
			 frame.operation == OP_UPDATE_SIZE || frame.operation == OP_DELIVER ||
			 frame.operation == OP_CLOSE || frame.operation == OP_LOAD ||
			 frame.operation == OP_FIND_NAMES;

	if (busy_count >= descriptors.connections / 4 * 3 && !is_urgent)
		return -EBUSY;
	busy_count++;

	int error = serve_request(connection, frame);

	busy_count--;
	return error || !crowded ? error : -EBUSY;
}

static uint64_t bytes_moved(void)
{
	return this_daemon.counters.bytes_read + this_daemon.counters.bytes_written;
}

/* A small request that follows closely on the last is likely to be followed by another. */
static int serve_next(struct connection *connection)
{
	uint64_t idle_since_us = clock_us();
	struct frame frame;

	connection->is_idle = true;

	int error = stream_await(&connection->stream);
	bool is_close = spin_would_have_paid(idle_since_us);
	uint64_t bytes_before = bytes_moved();

	connection->is_idle = false;
	connection->safe_until_ms = 0;
	DL_DELETE(connections, connection);
	DL_APPEND(connections, connection);
	if (!error)
		error = stream_receive_header(&connection->stream, &frame);
	if (!error)
		error = connection->session ? serve_client(connection, frame)
					    : serve_request(connection, frame);
	if (!error && is_close &&
	    MAX(bytes_moved() - bytes_before, frame.payload_bytes) <= SPIN_PAYLOAD_BYTES_MAX)
		loop_expect_work();
	return error;
}

static void serve_connection(void *argument)
{
	struct connection *connection = argument;
	int error = admit(connection);

	while (!error)
		error = serve_next(connection);
	DL_DELETE(connections, connection); /* NOLINT(clang-analyzer-core.*): it is in the list */
	if (connection->hashed.item)
		hash_remove(&by_slot, &connection->hashed);
	if (connection->session)
		session_leave(connection->session);
	stream_fini(&connection->stream);
	free(connection);
	connection_count--;
	condition_broadcast(&connection_ended);
}

static void start_connection(int fd, bool is_local)
{
	struct connection *connection = allocate(sizeof(*connection));

	connection->safe_until_ms = clock_ms() + NEWCOMER_SAFE_MS;
	if (!is_local)
		tcp_tune(fd, false);
	stream_init(&connection->stream, fd, UNPROVED_TIMEOUT_MS);
	connection->stream.is_local = is_local;
	DL_APPEND(connections, connection);
	connection->is_unproved = true;
	unproved_count++;
	connection_count++;
	fiber_spawn(serve_connection, connection);
}

static bool has_room(void)
{
	return unproved_count < UNPROVED_MAX && connection_count < descriptors.connections;
}

/* Closes a connection that is of no use just now, so that silent ones cannot keep real callers out.
 * A client makes a new one when it needs to. Waits. */
static void make_room(void)
{
	uint64_t now_ms = clock_ms();
	struct connection *connection;

	crowded = connection_count >= descriptors.connections;
	DL_FOREACH(connections, connection)
		if ((connection->is_unproved ||
		     (connection->is_idle && unproved_count < UNPROVED_MAX)) &&
		    connection->safe_until_ms <= now_ms && !connection->stream.cut) {
			stream_cut(&connection->stream);
			break;
		}
	condition_wait(&connection_ended, ROOM_RETRY_US);
}

static void accept_connections(void *argument)
{
	int listener = (int)(intptr_t)argument;

	while (!closing) {
		int fd = has_room() ? accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
				    : -1;

		crowded &= fd >= 0 || !has_room();
		if (fd >= 0)
			start_connection(fd, listener == local_listener);
		else if ((has_room() && errno != EAGAIN) || io_poll(listener, POLLIN) != 0)
			fiber_sleep_ms(ACCEPT_BACKOFF_MS);
		else if (!has_room())
			make_room();
		fiber_pace();
	}
}

void connections_listen(int listener)
{
	if (fcntl(listener, F_SETFL, O_NONBLOCK) != 0)
		die("the listening socket is not usable: %s", strerror(errno));
	fiber_spawn(accept_connections, (void *)(intptr_t)listener);
	local_listener = shared_listen();
	if (local_listener >= 0)
		fiber_spawn(accept_connections, (void *)(intptr_t)local_listener);
}

void connections_cut(const struct session *session)
{
	struct connection *connection;

	DL_FOREACH(connections, connection)
		if (connection->session == session)
			stream_cut(&connection->stream);
}

void connections_close(const struct stream *spared)
{
	struct connection *connection;

	closing = true;
	DL_FOREACH(connections, connection)
		if (&connection->stream != spared)
			stream_cut(&connection->stream);
	while (connection_count > (spared ? 1 : 0))
		condition_wait(&connection_ended, FOREVER);
}
