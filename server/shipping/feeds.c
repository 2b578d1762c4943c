/* Each feed has a fiber that sends its parts, several ahead of their answers, so that the link
 * stays busy. Waits count changes, since positions begin anywhere. */
#include "server/shipping/feeds.h"

#include "common/base/clock.h"
#include "common/net/auth.h"
#include "server/db/space.h"
#include "server/db/state.h"
#include "server/loop/loop.h"
#include "server/net/exchange.h"
#include "server/net/peers.h"
#include "server/runtime/this_daemon.h"

#include <endian.h>

#define SMALL_PART_BYTES (128 * KIB)
#define STALLED_MS 30000 /* a secondary that answers pings, but takes no records, is given up */
#define CALL_TIMEOUT_MS 3600000 /* a sync may take any time */
#define CALLS_MAX 8
#define RETRY_MS 20
#define CALLER_CHECK_US 200000

struct feed *feeds;

static struct feed_hooks hooks;
static struct condition progress;
static bool have_ended;
static uint64_t position_base;
static uint64_t changes = 1; /* the first is whatever this copy had when it became the primary */
static uint64_t last_edit = 1, last_of_objects[1024];

void feeds_start(struct feed_hooks given)
{
	hooks = given;
	position_base = random_id() >> 2 | (uint64_t)1 << 62;
}

void feeds_reconsider(void)
{
	struct room room = {UINT64_MAX};

	for (const struct feed *feed = feeds; feed; feed = feed->next) {
		uint64_t coming_bytes = feed->queued_bytes - feed->acknowledged_bytes;
		uint64_t free_bytes = feed->last.free_bytes;

		if (!feed->is_awaited)
			continue;
		room.bytes = MIN(room.bytes, free_bytes - MIN(coming_bytes, free_bytes));
		room.is_nearly_full |= space_is_nearly_full(feed->disk_bytes, free_bytes);
	}
	space_limit_data(room);
	condition_broadcast(&progress);
}

/* ---- A feed's life ---- */

void feed_hold(struct feed *feed)
{
	feed->users++;
}

void feed_release(struct feed *feed)
{
	if (--feed->users > 0)
		return;
	remote_cut(&feed->remote);
	feed_parts_fini(&feed->parts);
	free(feed);
}

struct held_feeds feeds_hold_all(void)
{
	struct held_feeds held = {0};

	for (struct feed *feed = feeds; feed; feed = feed->next) {
		feed_hold(feed);
		held.feeds[held.count++] = feed;
	}
	return held;
}

void feeds_release_all(const struct held_feeds *held)
{
	for (uint32_t i = 0; i < held->count; i++)
		feed_release(held->feeds[i]);
}

void feed_end(struct feed *feed, const char *why)
{
	if (feed->has_ended)
		return;
	feed->has_ended = true;
	DL_DELETE(feeds, feed);
	remote_cut(&feed->remote);
	condition_broadcast(&feed->filled);
	if (!have_ended)
		hooks.ended(feed, why);
	feeds_reconsider();
}

void feeds_end_all(void)
{
	have_ended = true;
	peers_fall_silent();
	while (feeds)
		feed_end(feeds, NULL);
	feeds_reconsider();
}

static void end_refused(struct feed *feed, int status)
{
	feed_end(feed, status == -ESTALE ? "it has missed changes" : strerror(-status));
}

static void close_part(struct feed *feed)
{
	if (!feed_parts_close(&feed->parts, changes))
		return;
	if (!feed->owed_since_ms)
		feed->owed_since_ms = clock_ms();
	condition_broadcast(&progress);
}

static int send_part(struct feed *feed, struct stream *stream, uint64_t number)
{
	const struct feed_part *part = feed_parts_at(&feed->parts, number);
	struct request request = {
		OP_SHIP, .ship = {feed->id, feed->rebuilds, feed->first_position, part->offset}};

	if (part->bytes <= SMALL_PART_BYTES)
		loop_expect_work();
	return exchange_request(stream, &request, (struct blob){part->data, part->bytes});
}

static int take_answer(struct feed *feed, struct stream *stream)
{
	const struct feed_part *part = feed_parts_at(&feed->parts, feed->parts.oldest);
	struct frame answer;
	union reply reply;
	int error = exchange_await_reply(stream, OP_SHIP, &reply, &answer);

	if (error || answer.status == STATUS_LATER || feed->has_ended)
		return -EAGAIN;
	if (answer.status) {
		end_refused(feed, answer.status);
		return answer.status;
	}
	this_daemon.counters.bytes_shipped += part->bytes;
	feed->last = reply.shipped;
	feed->acknowledged_changes = part->changes;
	feed->acknowledged_bytes += part->bytes;
	feed_parts_drop_oldest(&feed->parts);
	feed->owed_since_ms = feed->parts.oldest < feed->parts.open ? clock_ms() : 0;
	feeds_reconsider();
	return 0;
}

/* Begins with the oldest part, which an earlier stream may have carried already. The feed's first
 * goes alone: a secondary that had put it off would take the second as a sign of missed changes. */
static void send_until_failure(struct feed *feed, struct stream *stream)
{
	uint64_t next = feed->parts.oldest;
	int error = 0;

	while (!error && !feed->has_ended) {
		close_part(feed);
		if (next < feed->parts.open && (next == 0 || feed->parts.oldest > 0))
			error = send_part(feed, stream, next++);
		else if (next > feed->parts.oldest)
			error = take_answer(feed, stream);
		else
			condition_wait(&feed->filled, FOREVER);
	}
}

static void send_all(void *argument)
{
	struct feed *feed = argument;

	for (; !feed->has_ended; fiber_sleep_ms(RETRY_MS)) {
		struct stream *stream;

		/* So that a secondary that takes no connection counts as stalled. */
		close_part(feed);
		if (remote_take(&feed->remote, &stream) != 0)
			continue;
		send_until_failure(feed, stream);
		remote_give_back(&feed->remote, stream, -ENOLINK);
	}
	feed_release(feed);
}

struct feed *feed_begin(const struct map_copy *copy, uint64_t epoch, bool rebuilds)
{
	static uint64_t count;
	struct feed *feed = allocate(sizeof(*feed));

	*feed = (struct feed){
		.remote = {this_daemon.target, copy->id, CALL_TIMEOUT_MS, copy->address},
		.id = {epoch, ++count},
		.rebuilds = rebuilds,
		.is_awaited = !rebuilds,
		.last.free_bytes = UINT64_MAX,
		.first_position = state_position(),
		.users = 1,
	};
	DL_APPEND(feeds, feed);
	fiber_spawn(send_all, feed);
	return feed;
}

bool feed_is_stalled(const struct feed *feed)
{
	return feed->owed_since_ms && clock_ms() - feed->owed_since_ms > STALLED_MS;
}

/* ---- Queueing ---- */

static void add_record(struct feed *feed, const struct codec *fields, struct blob data)
{
	uint64_t bytes = fields->position + data.bytes;
	uint32_t length = htole32((uint32_t)bytes);

	if (fields->error ||
	    feed->queued_bytes - feed->acknowledged_bytes + bytes > FEED_BYTES_MAX) {
		feed_end(feed, "it has fallen too far behind");
		return;
	}
	feed_parts_append(&feed->parts, (struct blob){&length, sizeof(length)});
	feed_parts_append(&feed->parts, codec_output(fields));
	feed_parts_append(&feed->parts, data);
	feed->queued_bytes += sizeof(length) + bytes;
	if (feed_parts_open_is_full(&feed->parts))
		close_part(feed);
	condition_broadcast(&feed->filled);
}

static uint64_t *last_of_object(uint64_t inode)
{
	return &last_of_objects[(inode ^ inode_home(inode) << 4) % ARRAY_LENGTH(last_of_objects)];
}

void feeds_queue(struct feed *only, struct record *record)
{
	struct codec fields;

	if (!only) {
		record->position = position_base + ++changes;
		state_set_position(record->position);
		if (record->inode)
			*last_of_object(record->inode) = changes;
		/* A truncation is asked for by a plan, and not under its inode. */
		if (record->kind == RECORD_EDITS || record->kind == RECORD_TRUNCATE)
			last_edit = changes;
	}
	codec_init_encoder(&fields, FEED_BYTES_MAX);
	codec_record(&fields, record);
	for (struct feed *feed = feeds, *next; feed; feed = next) {
		next = feed->next;
		if (!only || only == feed)
			add_record(feed, &fields, record->data);
	}
	codec_fini(&fields);
}

static bool has_room(const struct feed *only)
{
	for (struct feed *feed = feeds; feed; feed = feed->next)
		if ((!only || only == feed) && feed_parts_open_is_full(&feed->parts))
			return false;
	return true;
}

void feeds_ship(struct feed *only, struct record *record)
{
	while (!has_room(only))
		condition_wait(&progress, FOREVER);
	feeds_queue(only, record);
}

/* ---- Waiting ---- */

bool feed_drain(struct feed *feed)
{
	uint64_t wanted_bytes = feed->queued_bytes;

	while (!feed->has_ended &&
	       (feed->acknowledged_bytes < wanted_bytes || !feed->acknowledged_changes))
		condition_wait(&progress, FOREVER);
	return !feed->has_ended;
}

static bool is_confirmed(uint64_t wanted_changes)
{
	for (const struct feed *feed = feeds; feed; feed = feed->next)
		if (feed->is_awaited && feed->acknowledged_changes < wanted_changes)
			return false;
	return hooks.may_serve();
}

int feeds_confirm(enum basis basis, uint64_t inode, const struct stream *caller)
{
	if (!this_daemon.copy)
		return 0;

	uint64_t wanted = MAX(basis >= BASIS_OBJECT ? *last_of_object(inode) : 0,
			      basis == BASIS_ALL ? last_edit : 1);
	uint64_t checked_us = clock_us();

	while (!have_ended && !is_confirmed(wanted)) {
		condition_wait(&progress, CALLER_CHECK_US);
		if (!caller || clock_us() - checked_us < CALLER_CHECK_US)
			continue;
		if (!stream_is_open(caller))
			return -ECONNRESET;
		checked_us = clock_us();
	}
	return have_ended ? -ECONNRESET : 0;
}

/* ---- Requests beside the feed, which would hold it up ---- */

static int call_until_answered(struct feed *feed, struct request *request, union reply *reply)
{
	while (!feed->has_ended) {
		struct frame answer;

		if (remote_call(&feed->remote, request, reply, &answer) == 0 &&
		    answer.status != STATUS_LATER)
			return feed->has_ended ? -ENOLINK : answer.status;
		fiber_sleep_ms(RETRY_MS);
	}
	return -ENOLINK;
}

int feed_call(struct feed *feed, struct request *request, union reply *reply)
{
	feed_drain(feed);
	gate_enter(&feed->calls, CALLS_MAX);

	int error = call_until_answered(feed, request, reply);

	gate_leave(&feed->calls);
	return error;
}

void feed_demand(struct feed *feed, struct request request)
{
	uint64_t covered = changes;

	if (request.operation == OP_FLUSH)
		request.flush.feed = feed->id;

	int error = feed_call(feed, &request, &(union reply){0});

	if (error)
		end_refused(feed, error);
	else if (request.operation == OP_FLUSH && request.inode == 0)
		feed->synced_changes = MAX(feed->synced_changes, covered);
}

struct demand {
	struct request request;
	int (*own_part)(void *context);
	void *context;
	struct held_feeds held;
};

/* One that is being rebuilt syncs everything before it counts. */
static bool is_concerned(const struct feed *feed, const struct request *request)
{
	return request->operation != OP_FLUSH ||
	       (feed->is_awaited && (request->inode || feed->synced_changes < last_edit));
}

static int do_part(void *argument, uint32_t index)
{
	struct demand *demand = argument;

	if (index == demand->held.count)
		return demand->own_part ? demand->own_part(demand->context) : 0;
	if (is_concerned(demand->held.feeds[index], &demand->request))
		feed_demand(demand->held.feeds[index], demand->request);
	return 0;
}

/* A copy that has failed must be out of the map before anyone relies on the others. */
static int carry_out(struct demand *demand)
{
	demand->held = feeds_hold_all();

	int error = peers_for_each(demand->held.count + 1, do_part, demand);

	feeds_release_all(&demand->held);
	(void)!feeds_confirm(BASIS_NOTHING, 0, NULL);
	return error;
}

int feeds_sync(uint64_t inode, int (*own_part)(void *context), void *context)
{
	return carry_out(&(struct demand){{OP_FLUSH, inode}, own_part, context});
}

void feeds_pass_on(struct request request)
{
	carry_out(&(struct demand){request});
}
