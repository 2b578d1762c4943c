/* The keeper's rounds. It never waits long for one daemon, or the others' leases would lapse. */
#include "client_lib/files/keeper.h"

#include "client_lib/common/clock.h"
#include "client_lib/files/reclaim.h"
#include "client_lib/io/write_behind.h"
#include "client_lib/net/call.h"
#include "client_lib/net/keeper_wake.h"

#include <stdlib.h>

#define RENEWALS_PER_LEASE 6
#define PATIENCE_MS_MAX 2000
#define CLOSE_DELAY_US 10000
#define RETRY_DELAY_US 200000
#define CLOSES_PER_REQUEST 512
#define NEVER UINT64_MAX

static uint64_t renewal_interval_us(struct lease lease)
{
	return lease.terms.lease_ms * 1000ULL / RENEWALS_PER_LEASE;
}

static uint32_t patience_ms(struct lease lease)
{
	return MIN(MAX(lease.terms.lease_ms / 4, 1), PATIENCE_MS_MAX);
}

void keeper_close_later(struct weft *client, uint32_t target, uint64_t handle)
{
	if (target >= client->credentials.target_count)
		return;
	link_queue_close(&client->links[target], handle);
	keeper_wake(client, CLOSE_DELAY_US);
}

void keeper_close_now(struct weft *client, uint32_t target)
{
	struct link *link = &client->links[target];
	uint64_t handles[CLOSES_PER_REQUEST];
	size_t count;
	int error = 0;

	while (!error && (count = link_take_closes(link, handles, ARRAY_LENGTH(handles))) > 0) {
		struct codec numbers;
		struct call call;

		codec_init_encoder(&numbers, FRAME_BODY_BYTES_MAX);
		for (size_t i = 0; i < count; i++)
			codec_u64(&numbers, &handles[i]);
		call_init(&call, client, target,
			  (struct request){OP_CLOSE, .batch = {codec_output(&numbers)}});
		call.patience_ms = patience_ms(link_lease(link));
		error = numbers.error ? numbers.error : calls_run(&call);
		call_fini(&call);
		codec_fini(&numbers);
		for (size_t i = 0; i < count && error; i++)
			link_queue_close(link, handles[i]);
	}
	if (error)
		keeper_wake(client, RETRY_DELAY_US);
}

static void renewal_init(struct call *call, struct weft *client, uint32_t target, bool goodbye)
{
	struct lease lease = link_lease(&client->links[target]);

	call_init(call, client, target,
		  (struct request){OP_RENEW, .renew = {lease.reclaimed_run, goodbye}});
}

static void renewal_fini(struct call *call)
{
	struct link *link = &call->client->links[call->target];

	if (call->state == CALL_DONE && call->result == 0)
		link_note_lease(link, call->reply.lease, call->sent_us);
	else
		link_note_outage(link);
	call_fini(call);
}

int keeper_renew(struct weft *client, uint32_t target)
{
	struct call call;

	renewal_init(&call, client, target, false);

	int error = calls_run(&call);

	renewal_fini(&call);
	return error;
}

/* Renews the chosen leases all at once. */
static void renew(struct weft *client, const bool *chosen, bool goodbye)
{
	struct call *calls = NULL;

	for (uint32_t i = 0; i < client->credentials.target_count; i++) {
		struct call *call = chosen[i] ? malloc(sizeof(*call)) : NULL;

		if (!call)
			continue;
		renewal_init(call, client, i, goodbye);
		call->patience_ms = patience_ms(link_lease(&client->links[i]));
		call->next = calls;
		calls = call;
	}
	if (calls)
		calls_run(calls);
	while (calls) {
		struct call *call = calls;

		calls = call->next;
		renewal_fini(call);
		free(call);
	}
}

/* What the keeper remembers of a target between rounds. */
struct watch {
	uint64_t confirmed_run; /* the last that has been told that all is reclaimed */
	uint64_t tried_us;
};

/* Leases are renewed together, so that an idle client wakes once for all. */
static bool is_due(struct lease lease, const struct watch *watch, uint64_t now_us)
{
	return lease.terms.session && now_us >= watch->tried_us + RETRY_DELAY_US / 2 &&
	       now_us >= lease.renewed_us + renewal_interval_us(lease) / 2;
}

static bool is_answering(struct lease lease)
{
	return lease.terms.session &&
	       clock_us() < lease.renewed_us + 2 * renewal_interval_us(lease);
}

static void keep_leases(struct weft *client, struct watch *watches)
{
	uint32_t count = client->credentials.target_count;
	uint64_t now_us = clock_us();
	bool chosen[TARGETS_MAX] = {0};

	for (uint32_t i = 0; i < count; i++) {
		struct lease lease = link_lease(&client->links[i]);

		chosen[i] = is_due(lease, &watches[i], now_us) ||
			    lease.reclaimed_run != watches[i].confirmed_run;
		if (chosen[i])
			watches[i] = (struct watch){lease.reclaimed_run, now_us};
	}
	renew(client, chosen, false);
	for (uint32_t i = 0; i < count; i++) {
		struct lease lease = link_lease(&client->links[i]);
		uint64_t due_us = lease.renewed_us + renewal_interval_us(lease);

		if (!lease.terms.session)
			continue;
		now_us = clock_us();
		keeper_wake(client, due_us > now_us ? due_us - now_us : RETRY_DELAY_US);
		if (!is_answering(lease))
			continue;
		keeper_close_now(client, i);
		if (lease.reclaimed_run != lease.terms.run) {
			int error = reclaim_files(client, i, patience_ms(lease));

			if (!error)
				link_note_reclaimed(&client->links[i], lease.terms.run);
			keeper_wake(client, error ? RETRY_DELAY_US : 0);
		}
	}
}

static void tend_files(struct weft *client)
{
	struct open_inode **files = open_inodes_list(client);
	bool done = files != NULL;

	for (struct open_inode **file = files; files && *file; file++) {
		struct lease lease = link_lease(&client->links[inode_home((*file)->number)]);

		done &= write_behind_tend(*file);
		done &= reclaim_drop_unwanted(*file, is_answering(lease) ? patience_ms(lease) : 0);
		open_inode_put(*file);
	}
	free(files);
	if (!done)
		keeper_tend_files(client);
}

/* Returns false when it is time to stop. */
static bool sleep_until_due(struct keeper *keeper)
{
	uint64_t now_us;

	pthread_mutex_lock(&keeper->mutex);
	while (!keeper->stopping && (now_us = clock_us()) < keeper->due_us) {
		uint64_t delay_us = MIN(keeper->due_us - now_us, 3600 * 1000000ULL);
		struct timespec deadline = clock_deadline(CLOCK_MONOTONIC, delay_us);

		pthread_cond_timedwait(&keeper->woken, &keeper->mutex, &deadline);
	}
	keeper->due_us = NEVER;

	bool go_on = !keeper->stopping;

	pthread_mutex_unlock(&keeper->mutex);
	return go_on;
}

/* However often it is woken, it goes through the files only every so often. */
static bool take_tending(struct weft *client, uint64_t *tended_us)
{
	struct keeper *keeper = &client->keeper;
	bool is_time = clock_us() - *tended_us >= KEEPER_TEND_DELAY_US;

	pthread_mutex_lock(&keeper->mutex);

	bool needed = keeper->files_need_tending;

	keeper->files_need_tending = needed && !is_time;
	pthread_mutex_unlock(&keeper->mutex);
	if (needed && !is_time)
		keeper_wake(client, KEEPER_TEND_DELAY_US);
	if (needed && is_time)
		*tended_us = clock_us();
	return needed && is_time;
}

static void *keep(void *argument)
{
	struct weft *client = argument;
	struct watch watches[TARGETS_MAX] = {0};
	uint64_t tended_us = 0;

	while (sleep_until_due(&client->keeper)) {
		keep_leases(client, watches);
		if (take_tending(client, &tended_us))
			tend_files(client);
	}
	return NULL;
}

static void keeper_fini(struct keeper *keeper)
{
	pthread_cond_destroy(&keeper->woken);
	pthread_mutex_destroy(&keeper->mutex);
}

int keeper_start(struct weft *client)
{
	struct keeper *keeper = &client->keeper;
	pthread_condattr_t attributes;

	keeper->due_us = NEVER;
	pthread_mutex_init(&keeper->mutex, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&keeper->woken, &attributes);
	pthread_condattr_destroy(&attributes);

	int error = thread_start(&keeper->thread, keep, client);
	if (error)
		keeper_fini(keeper);
	return error;
}

void keeper_stop(struct weft *client)
{
	struct keeper *keeper = &client->keeper;
	bool chosen[TARGETS_MAX] = {0};

	pthread_mutex_lock(&keeper->mutex);
	keeper->stopping = true;
	pthread_cond_signal(&keeper->woken);
	pthread_mutex_unlock(&keeper->mutex);
	pthread_join(keeper->thread, NULL);
	for (uint32_t i = 0; i < client->credentials.target_count; i++) {
		chosen[i] = is_answering(link_lease(&client->links[i]));
		if (chosen[i])
			keeper_close_now(client, i);
	}
	renew(client, chosen, true);
	keeper_fini(keeper);
}
