/* Prepared changes. coordinator.c describes the protocol. A coordinator sends each PREPARE only
 * once, so a record that is gone never comes back, and no steps are applied twice. */
#include "server/changes/participant.h"

#include "common/base/clock.h"
#include "server/changes/plan.h"
#include "server/changes/spreading.h"
#include "server/changes/steps.h"
#include "server/db/db.h"
#include "server/db/state.h"
#include "server/metadata/holds.h"
#include "server/net/peers.h"
#include "server/runtime/this_daemon.h"

#define PREPARED_MAX 2048
#define INQUIRE_AFTER_MS 200

struct prepared {
	struct plan plan;
	void *values; /* of the plan */
	struct hold hold;
	uint64_t since_ms;
	struct hash_link hashed;
};

static struct hash all_prepared;

static void codec_plan_record(struct codec *codec, void *plan)
{
	codec_plan(codec, plan);
}

static struct prepared *prepared_find(uint64_t id)
{
	return hash_find(&all_prepared, &id, sizeof(id));
}

static void prepared_add(const struct plan *plan, bool in_doubt)
{
	struct prepared *prepared = allocate(sizeof(*prepared));

	prepared->plan = *plan;
	prepared->values = plan_keep_values(&prepared->plan);
	prepared->hold = (struct hold){&prepared->plan, plan->coordinator, in_doubt};
	prepared->since_ms = clock_ms();
	hold_take(&prepared->hold);
	HASH_ADD(&all_prepared, prepared, plan.id);
}

static void prepared_end(uint64_t id, bool apply)
{
	struct prepared *prepared = prepared_find(id);

	if (!prepared)
		return;
	if (apply)
		steps_apply(&prepared->plan);
	db_delete(key_of(TABLE_PREPARED, id));
	db_commit();
	hold_release(&prepared->hold);
	hash_remove(&all_prepared, &prepared->hashed);
	free(prepared->values);
	free(prepared);
}

void prepared_resume(void)
{
	struct scan scan;

	for (scan_init_table(&scan, TABLE_PREPARED, 0); scan_next(&scan);) {
		struct plan plan;

		scan_decode(&scan, codec_plan_record, &plan);
		prepared_add(&plan, true);
	}
	scan_fini(&scan);
	if (all_prepared.count > 0)
		crash_point("recover-prepared");
}

static unsigned prepared_count(void)
{
	return all_prepared.count;
}

void prepared_for_each(void (*visit)(void *context, const struct plan *plan), void *context)
{
	const struct prepared *prepared;

	HASH_FOREACH(&all_prepared, prepared)
		visit(context, &prepared->plan);
}

void prepared_give_up(uint64_t id)
{
	prepared_end(id, false);
}

static int inquire(void *ids, uint32_t index)
{
	struct request request = {OP_INQUIRE, .change_id = ((uint64_t *)ids)[index]};
	const struct prepared *prepared = prepared_find(request.change_id);

	if (prepared && peer_call(prepared->plan.coordinator, &request, &(union reply){0},
				  &(uint32_t){0}) == -ENOENT)
		prepared_end(request.change_id, false);
	return 0;
}

static bool inquiring;

static void inquire_all(void *unused)
{
	uint64_t *ids = allocate(prepared_count() * sizeof(*ids));
	struct prepared *prepared, *next;
	uint32_t count = 0;

	(void)unused;
	HASH_FOREACH_SAFE(&all_prepared, prepared, next)
		if (clock_ms() - prepared->since_ms >= INQUIRE_AFTER_MS)
			ids[count++] = prepared->plan.id;
	peers_for_each(count, inquire, ids);
	free(ids);
	inquiring = false;
}

void prepared_inquire(void)
{
	if (inquiring || all_prepared.count == 0)
		return;
	inquiring = true;
	fiber_spawn(inquire_all, NULL);
}

int handle_prepare(struct call *call)
{
	struct plan *plan = &call->request.change->plan;
	int error = prepared_count() < PREPARED_MAX ? steps_check(call, plan) : STATUS_LATER;

	if (error)
		return error;
	/* The record outlives the request that a destination would point into. */
	for (uint32_t i = 0; i < plan->step_count; i++)
		if (plan->steps[i].kind == STEP_PUT && plan->steps[i].put.symlink.bytes > 0)
			return -EINVAL;
	for (uint32_t i = 0; i < plan->step_count; i++) {
		if (plan->steps[i].kind == STEP_XATTR)
			state_require(FEATURE_ACLS);
		if (plan->steps[i].kind == STEP_PARTS)
			state_require(FEATURE_SPREAD);
	}
	prepared_add(plan, false);
	db_put(key_of(TABLE_PREPARED, plan->id), codec_plan_record, plan);
	db_commit();
	db_sync();
	crash_point("participant-prepared");
	return 0;
}

int handle_commit(struct call *call)
{
	const struct change_request *change = call->request.change;

	prepared_end(change->plan.id, true);
	for (uint32_t i = 0; i < change->plan.step_count; i++)
		if (change->plan.steps[i].kind == STEP_ENTRY)
			spreading_consider(change->plan.steps[i].inode);

	int error = steps_apply_to_objects(&change->plan);
	if (error)
		return error;
	crash_point("participant-applied");
	if (change->durable) {
		db_sync();
		crash_point("participant-synced");
	}
	return 0;
}

int handle_abort(struct call *call)
{
	prepared_end(call->request.change_id, false);
	return 0;
}
