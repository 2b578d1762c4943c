/* Stored replies, by client and connection slot. */
#include "server/sessions/results.h"

#include "common/base/clock.h"
#include "server/db/db.h"
#include "server/loop/fiber.h"
#include "server/sessions/sessions.h"

#define RESULT_LIFE_SECONDS (2 * (int64_t)TIMEOUT_SECONDS_MAX)
#define RESULTS_PER_BATCH (4 * SLOTS_MAX) /* more than one client can have */

struct result {
	int64_t stored_seconds;
	uint64_t sequence;
	uint32_t operation;
	union reply reply;
};

static void codec_result(struct codec *codec, void *record)
{
	struct result *result = record;

	codec_i64(codec, &result->stored_seconds);
	codec_u64(codec, &result->sequence);
	codec_u32(codec, &result->operation);
	codec_reply(codec, result->operation, &result->reply);
}

static struct key key_of_call(const struct call *call)
{
	return key_of_pair(TABLE_RESULTS, call->session->client, call->slot);
}

void result_stage(struct call *call)
{
	struct result result = {clock_timestamp().seconds, call->frame.sequence,
				call->frame.operation, call->reply};

	db_put(key_of_call(call), codec_result, &result);
}

bool result_recall(struct call *call)
{
	struct result result = {0};

	if (!db_get(key_of_call(call), codec_result, &result) ||
	    result.sequence != call->frame.sequence || result.operation != call->frame.operation)
		return false;
	call->reply = result.reply;
	return true;
}

void results_forget(uint64_t client)
{
	struct key all = key_of(TABLE_RESULTS, client);

	db_delete_between(all, key_after(all));
}

/* Returns the client to go on from, or 0 at the end. */
static uint64_t expire_some(uint64_t first_client, int64_t horizon_seconds,
			    bool (*has_session)(uint64_t client))
{
	uint64_t next_client = 0;
	struct scan scan;

	scan_init_table(&scan, TABLE_RESULTS, first_client);
	for (unsigned count = 0; !next_client && scan_next(&scan); count++) {
		struct result result;

		scan_decode(&scan, codec_result, &result);
		if (count == RESULTS_PER_BATCH)
			next_client = scan.numbers[0];
		else if (result.stored_seconds < horizon_seconds && !has_session(scan.numbers[0]))
			scan_delete(&scan);
	}
	scan_fini(&scan);
	db_commit();
	return next_client;
}

void results_expire(bool (*has_session)(uint64_t client))
{
	int64_t horizon_seconds = clock_timestamp().seconds - RESULT_LIFE_SECONDS;

	for (uint64_t client = 0; (client = expire_some(client, horizon_seconds, has_session));)
		fiber_pace();
}
