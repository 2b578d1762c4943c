/* The life of a call: tries, failures and time-outs, and the loop that drives many. */
#include "client_lib/net/call.h"

#include "client_lib/net/background.h"
#include "client_lib/net/call_poll.h"
#include "client_lib/net/call_trouble.h"
#include "client_lib/net/caller.h"
#include "client_lib/net/growth.h"
#include "client_lib/net/handshake.h"
#include "client_lib/net/waiting.h"
#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/spin.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define RETRY_DELAY_US_MIN 2000
#define RETRY_DELAY_US_MAX 200000
#define AWAY_AFTER_US 1000000
#define FRUITLESS_TRIES_MAX 3
#define TRIES_BEFORE_CLOSING_OTHERS 10
#define LOCATE_TIMEOUT_MS 1000
#define STUCK_US 500000 /* after which a call looks whether its target has moved, and again */
#define POLLED_ON_STACK 64

static struct link *link_of(const struct call *call)
{
	return &call->client->links[call->target];
}

static void release_channel(struct call *call)
{
	if (!call->channel)
		return;
	if (call->state == CALL_EXCHANGING)
		channel_disconnect(call->channel);
	if (call->was_sent && call->channel->fd < 0)
		call->channel->abandoned_us = clock_us();
	link_give_channel(link_of(call), call->channel);
	call->channel = NULL;
}

static void finish(struct call *call, int result)
{
	bool lies_in_channel = operation_returns_blob(call->request.operation) ||
			       (call->flow && call->flow->left_at);

	if (result || !lies_in_channel)
		release_channel(call);
	call->state = CALL_DONE;
	call->result = result;
}

void call_init(struct call *call, struct weft *client, uint32_t target, struct request request)
{
	*call = (struct call){client,
			      target,
			      request,
			      .caller = caller_current(),
			      .blocked_on = target,
			      .progress_us = clock_us()};
	call->sequence = client_next_number(client);
	codec_init_encoder(&call->body, FRAME_BODY_BYTES_MAX);
	codec_request(&call->body, &call->request);
	if (!growth_has_target(client, MAX(target, inode_home(request.inode))))
		finish(call, -ESTALE);
	else if (call->body.error)
		finish(call, call->body.error == -EBADMSG ? -EINVAL : call->body.error);
	else if (operation_is_fenced(request.operation))
		call->fence.home = &client->links[inode_home(request.inode)];
}

void call_fini(struct call *call)
{
	release_channel(call);
	codec_fini(&call->body);
}

static void give_up(struct call *call, int cause)
{
	bool refused = cause == -EACCES || cause == -EPROTONOSUPPORT;

	call->cause = cause;
	finish(call, refused || call->timeout_ms ? cause : -EIO);
	if (!call->timeout_ms)
		client_log(call->client, "%s failed: %s", operation_name(call->request.operation),
			   failure_text(call_blame(call, call->result)));
}

static void wait_to_retry(struct call *call, int cause, uint32_t blocked_on)
{
	uint64_t now_us = clock_us();
	uint64_t delay_us = call->failures ? RETRY_DELAY_US_MIN << MIN(call->failures - 1, 16) : 0;

	call->cause = cause;
	call->blocked_on = blocked_on;
	call->state = CALL_WAITING;
	call->failures++;
	call->retry_us = now_us + MIN(delay_us, RETRY_DELAY_US_MAX);
	if (now_us - call->progress_us > AWAY_AFTER_US && cause != STATUS_LATER &&
	    !atomic_exchange(&call->client->links[blocked_on].away, true))
		client_log(call->client, "waiting for %s", failure_text(call_blame(call, -EIO)));
}

/* The call keeps its channel's slot, under which the daemon remembers its result. */
static void connection_failed(struct call *call, int cause)
{
	/* A connection that lay idle may have been closed long ago: that deserves another try. */
	bool hopeless = call->timeout_ms && call->failures > 0;

	channel_disconnect(call->channel);
	call->state = CALL_WAITING;
	call->blocked_on = call->target;
	/* With no descriptor to be had, the next try may find another call's connection free. */
	if ((cause == -EMFILE || cause == -ENFILE) && !call->was_sent)
		release_channel(call);
	if (cause == -ENOMEM || cause == -EFAULT)
		finish(call, cause);
	else if (cause == -EACCES || cause == -EPROTONOSUPPORT || cause == -EUSERS ||
		 cause == -ECHRNG || hopeless)
		give_up(call, cause);
	else
		wait_to_retry(call, cause, call->target);
}

static void stop_at_fence(struct call *call, int cause)
{
	call->blocked_on = inode_home(call->request.inode);
	if (cause == LEASE_LOST) {
		give_up(call, cause);
	} else {
		background_wake(call->client->lease_thread, 0);
		wait_to_retry(call, cause, call->blocked_on);
	}
}

/* Pieces, which have pages of their own, and lists move while the caller does other work. */
static bool is_attended(const struct call *call)
{
	return !call->flow->memory->pages && call->request.transfer.kind != TRANSFER_LIST;
}

static void send_request(struct call *call)
{
	struct frame frame = {
		.operation = (uint16_t)call->request.operation,
		.flags = call->was_sent ? FRAME_RETRY : 0,
		.sequence = call->sequence,
		.payload_bytes = call->request.operation == OP_WRITE ? call->flow->bytes : 0,
	};
	int error = call->fence.home ? fence_deadline(&call->fence, link_of(call), call->channel,
						      &frame.deadline)
				     : 0;

	if (error) {
		stop_at_fence(call, error);
		return;
	}
	if (frame.payload_bytes > 0)
		channel_choose_queue(call->channel, is_attended(call) ? QUEUE_SHORT : QUEUE_LONG);
	channel_begin(call->channel, frame, &call->caller, codec_output(&call->body), call->flow);
	call->was_sent = true;
	call->fruitless_tries++;
}

/* Asks one other daemon, a different one each time, and if it can one that has not timed out and is
 * not on the host that the target has perhaps been lost with. */
static int ask_address(struct weft *client, uint32_t target, struct address *address)
{
	uint32_t count = client->target_count, first = randombytes_uniform(count);
	struct address old = link_address(&client->links[target]);

	for (uint32_t i = 0; i < 2 * count; i++) {
		uint32_t other = (first + i) % count;
		struct address there = link_address(&client->links[other]);
		bool is_unlikely =
			client->links[other].is_in_doubt || strcmp(there.ip, old.ip) == 0;
		struct call call;

		if (other == target || there.port == 0 || (i < count && is_unlikely))
			continue;
		call_init(&call, client, other, (struct request){OP_LOCATE, .locate = {target}});
		call.timeout_ms = LOCATE_TIMEOUT_MS;

		int error = calls_run(&call);
		if (!error)
			*address = call.reply.address;
		call_fini(&call);
		return error;
	}
	return -EHOSTUNREACH;
}

/* For when all the primaries have been lost together. Only a primary lets a client in. */
static int try_standbys(struct weft *client, uint32_t target, struct address *address)
{
	struct standbys standbys = link_standbys(&client->links[target]);
	int error = -EHOSTUNREACH;

	for (uint32_t i = 0; i < standbys.count && error; i++) {
		struct call call;

		*address = standbys.addresses[i];
		call_init(&call, client, target, (struct request){OP_LOCATE, .locate = {target}});
		call.timeout_ms = LOCATE_TIMEOUT_MS;
		call.only_at = address;
		error = calls_run(&call);
		call_fini(&call);
	}
	return error;
}

int call_locate(struct weft *client, uint32_t target, bool may_ask, struct address *address)
{
	struct link *link = &client->links[target];
	int error = -EHOSTUNREACH;

	if (client->store)
		error = store_read_address(client->store, target, address);
	else if (may_ask)
		error = ask_address(client, target, address);
	if (error && may_ask)
		error = try_standbys(client, target, address);
	/* Every daemon that it knows may have moved. The addresses need no key. */
	if (error && client->named_store)
		error = store_read_address(client->named_store, target, address);
	if (!error)
		link_set_address(link, address);
	else
		*address = link_address(link);
	return address->port ? 0 : -EDESTADDRREQ;
}

static bool close_an_idle_connection(struct weft *client)
{
	for (uint32_t i = 0; i < client->target_count; i++)
		if (link_close_an_idle_one(&client->links[i]))
			return true;
	return false;
}

static int connect_channel(struct call *call)
{
	struct link *link = link_of(call);
	bool may_ask = call->request.operation != OP_LOCATE;
	int error = 0;

	if (link_address(link).port == 0 || call->failures > 0 || link->is_in_doubt)
		error = call_locate(call->client, call->target, may_ask, &(struct address){0});
	call->channel->moves = link->moves;

	struct address address = call->only_at ? *call->only_at : link_address(link);

	if (!error)
		error = channel_connect(call->channel, &address);
	/* No connection to this target has come free, so another target gives up one. */
	if (error == -EMFILE && call->failures >= TRIES_BEFORE_CLOSING_OTHERS &&
	    close_an_idle_connection(call->client))
		error = channel_connect(call->channel, &address);
	if (!error)
		handshake_begin(call->client, call->target, call->channel);
	return error;
}

static void begin_try(struct call *call)
{
	if (call->fence.home && fence_is_lost(&call->fence)) {
		stop_at_fence(call, LEASE_LOST);
		return;
	}

	int error = call->channel
			    ? 0
			    : link_take_channel(link_of(call), call->timeout_ms, &call->channel);

	if (error == -EAGAIN)
		call->retry_us = clock_us() + RETRY_DELAY_US_MIN;
	else if (error)
		finish(call, error);
	if (error)
		return;
	call->sent_us = clock_us();
	call->outages = link_of(call)->outages;
	call->state = CALL_EXCHANGING;
	call->ready = true;
	if (call->channel->fd >= 0 &&
	    (call->only_at || call->channel->moves != link_of(call)->moves ||
	     (call->fence.home && !fence_knows_clock(link_of(call), call->channel))))
		channel_disconnect(call->channel);
	if (call->channel->fd >= 0)
		send_request(call);
	else if ((error = connect_channel(call)))
		connection_failed(call, error);
}

static void take_reply(struct call *call)
{
	const struct frame *frame = &call->channel->reply;
	struct codec decoder;

	call->state = CALL_WAITING;
	if (link_of(call)->is_in_doubt)
		link_of(call)->is_in_doubt = false;
	if (link_of(call)->away && atomic_exchange(&link_of(call)->away, false))
		client_log(call->client, "the daemon of target %u is back", call->target);
	if (frame->status == STATUS_LATER) {
		wait_to_retry(call, STATUS_LATER,
			      MIN(frame->blocked_on, call->client->target_count - 1));
		return;
	}
	codec_init_decoder(&decoder, channel_reply_body(call->channel));
	if (frame->status == 0)
		codec_reply(&decoder, call->request.operation, &call->reply);
	if (decoder.error || frame->status == -ECONNRESET) {
		connection_failed(call, decoder.error ? decoder.error : frame->status);
		return;
	}
	call->cause = 0;
	call->answered_us = clock_us();
	finish(call, frame->status);
}

/* A transfer that always fails half way must still time out. */
static void note_progress(struct call *call)
{
	if (call->flow->moved_bytes > call->farthest_bytes) {
		call->farthest_bytes = call->flow->moved_bytes;
		call->fruitless_tries = 0;
	}
	if (call->fruitless_tries <= FRUITLESS_TRIES_MAX)
		call->progress_us = clock_us();
}

static void exchange(struct call *call)
{
	struct channel *channel = call->channel;
	bool handshake = channel->stage != STAGE_READY;
	uint64_t moved_bytes = call->flow ? call->flow->moved_bytes : 0;
	int error = channel_advance(channel);

	if (call->flow && call->flow->moved_bytes > moved_bytes)
		note_progress(call);
	if (!error && handshake)
		error = handshake_continue(call->client, call->target, channel, call->sent_us);
	call->ready = !error && handshake;
	if (call->ready && channel->stage == STAGE_READY)
		send_request(call);
	else if (!error && !handshake)
		take_reply(call);
	else if (error && error != -EAGAIN)
		connection_failed(call, error);
}

/* Does what can be done without waiting. */
static void advance(struct call *call)
{
	if (call->state != CALL_DONE && !call->timeout_ms &&
	    call->client->links[call->blocked_on].is_shunned)
		give_up(call, -ETIMEDOUT);
	if (call->state == CALL_WAITING && (!call->retry_us || clock_us() >= call->retry_us))
		begin_try(call);
	while (call->state == CALL_EXCHANGING && call->ready)
		exchange(call);
}

/* A host that has died or hangs ends no connection. */
static void follow_move(struct call *call, uint64_t now_us)
{
	struct link *link = link_of(call);
	uint64_t stuck_us =
		STUCK_US + (call->request.operation == OP_RECALLS ? CACHE_POLL_MS * 1000 : 0);

	if (call->state != CALL_EXCHANGING ||
	    now_us < MAX(call->sent_us, call->progress_us) + stuck_us)
		return;
	if (call->client->has_copies && now_us >= link->located_us + STUCK_US) {
		link->located_us = now_us;
		(void)!call_locate(call->client, call->target, call->request.operation != OP_LOCATE,
				   &(struct address){0});
	}
	if (call->channel->moves != link->moves)
		connection_failed(call, -ETIMEDOUT);
}

static void check_timeout(struct call *call, uint64_t waiting_since_us, uint64_t now_us)
{
	uint32_t limit_ms = call->timeout_ms ? call->timeout_ms : call->client->options.timeout_ms;
	uint64_t since_us = MAX(call->progress_us, waiting_since_us);
	bool exchanging = call->state == CALL_EXCHANGING;

	if (call->state == CALL_DONE || now_us < since_us + MIN(limit_ms * 1000ULL, AWAY_AFTER_US))
		return;
	/* A disk may take any time to sync: it is enough that the daemon still answers. */
	if (call->request.operation == OP_SYNC && exchanging &&
	    call->channel->stage == STAGE_READY) {
		struct lease lease = link_lease(link_of(call));

		since_us = MAX(since_us, lease.renewed_us + lease.terms.lease_ms * 1000ULL / 4);
	}

	if (now_us >= since_us + limit_ms * 1000ULL) {
		link_of(call)->is_in_doubt = true;
		if (call->client->shuns && !call->timeout_ms)
			call->client->links[call->blocked_on].is_shunned = true;
		give_up(call, call->cause ? call->cause : -ETIMEDOUT);
	} else if (exchanging && !call->timeout_ms && call->outages != link_of(call)->outages) {
		/* TCP may take minutes to notice that the other end has gone, or is back. */
		connection_failed(call, -ETIMEDOUT);
	}
}

static bool are_done(const struct call *calls, const struct call *end)
{
	while (calls != end && calls->state == CALL_DONE)
		calls = calls->next;
	return calls == end;
}

static bool are_quick(const struct call *calls)
{
	while (calls && (!calls->flow || calls->flow->bytes <= SPIN_PAYLOAD_BYTES_MAX))
		calls = calls->next;
	return !calls;
}

/* An idle mount should not wake for nothing. */
static uint64_t sleep_us_for(const struct call *calls)
{
	return calls->request.operation == OP_RECALLS ? AWAY_AFTER_US : WAIT_CHECK_US;
}

static int drive(struct call *calls, const struct call *end, struct poll_set set)
{
	uint64_t started_us = clock_us(), busy_us = started_us;
	struct wait wait = {.checked_us = started_us};
	bool was_ready = false, may_spin = are_quick(calls);

	for (;;) {
		for (struct call *call = calls; call; call = call->next)
			advance(call);
		if (are_done(calls, end))
			return 0;

		uint64_t now_us = clock_us();

		if (wait_is_abandoned(&wait, now_us))
			return -EINTR;
		for (struct call *call = calls; call; call = call->next) {
			follow_move(call, now_us);
			check_timeout(call, started_us, now_us);
		}

		bool sleeps = !was_ready && !(may_spin && spin_again(busy_us));
		int ready = calls_poll(calls, set, sleeps ? sleep_us_for(calls) : 0, !sleeps);

		if (ready == -EINTR && calls->interruptible)
			return -EINTR;
		was_ready = ready > 0;
		if (was_ready)
			busy_us = clock_us();
	}
}

int calls_wait(struct call *calls, const struct call *end)
{
	struct pollfd on_stack[POLLED_ON_STACK];
	size_t count = 0;

	for (const struct call *call = calls; call; call = call->next)
		count++;

	/* Without the memory, the calls that do not fit are simply tried in every round. */
	struct pollfd *many = count > POLLED_ON_STACK ? malloc(count * sizeof(*many)) : NULL;
	int error = drive(calls, end,
			  many ? (struct poll_set){many, count}
			       : (struct poll_set){on_stack, POLLED_ON_STACK});

	free(many);
	return error;
}

void calls_nudge(struct call *calls)
{
	struct pollfd on_stack[POLLED_ON_STACK];

	calls_poll(calls, (struct poll_set){on_stack, POLLED_ON_STACK}, 0, false);
	for (struct call *call = calls; call; call = call->next)
		advance(call);
}

int calls_result(const struct call *calls, const struct call *end)
{
	int result = 0;

	for (const struct call *call = calls; call != end; call = call->next) {
		if (call->result && call->result != STATUS_OLD_EPOCH)
			return call->cause ? call_blame(call, call->result) : call->result;
		result = result ? result : call->result;
	}
	return result;
}

int calls_run(struct call *calls)
{
	int error = calls_wait(calls, NULL);

	return error ? error : calls_result(calls, NULL);
}

int call_home(struct weft *client, const struct file_lease *lease, struct request request,
	      union reply *reply)
{
	struct call call;

	call_init(&call, client, inode_home(request.inode), request);
	call.fence.file = lease;

	int error = calls_run(&call);

	*reply = call.reply;
	call_fini(&call);
	return error;
}
