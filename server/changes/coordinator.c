/* Two-phase commit, with abort presumed. The steps, and what a crash after each leaves:
 *
 *   1. Each participant checks its steps, holds them, and syncs a record of that.
 *      The coordinator has no record, so when a participant inquires, it learns to let go.
 *   2. The decision is stored in one batch with the coordinator's own steps and the result.
 *      The next start resumes at step 3.
 *   3. The decision is synced.
 *   4. Each participant applies its steps, and the client is answered.
 *      A participant that loses this still has its record, and step 5 makes it apply them again.
 *      After any restart, it does not list the directories concerned until the change ends.
 *   5. Each participant syncs.
 *   6. The decision is forgotten.
 *
 * A plan for this target alone is just the batch of step 2. */
#include "server/changes/coordinator.h"

#include "common/base/clock.h"
#include "layout/parts.h"
#include "server/changes/steps.h"
#include "server/db/db.h"
#include "server/metadata/cache_leases.h"
#include "server/metadata/contention.h"
#include "server/metadata/holds.h"
#include "server/metadata/inodes.h"
#include "server/metadata/sizes.h"
#include "server/net/peers.h"
#include "server/sessions/fencing.h"
#include "server/sessions/results.h"
#include "server/sessions/sessions.h"

#define CHANGES_MAX 2048
#define ANSWER_WITHIN_US 1000000
#define SYNC_DELAY_MS 50 /* by then some other sync has usually covered the steps */
#define RETRY_DELAY_MS_MAX 500

struct change {
	struct change_request message;
	void *values; /* of the plan */
	struct asked_by {
		uint64_t client;
		uint64_t sequence;
	} asked_by;
	struct hold hold;
	bool finished; /* step 4 is done */
	uint32_t participant_count;
	struct participant {
		uint16_t target;
		bool votes; /* it has steps that it could refuse */
		bool agreed;
	} participants[TARGETS_MAX + STEPS_MAX];
	struct change *prev, *next;
};

static struct change *changes;
static unsigned change_count;

static bool plan_is_local(const struct plan *plan)
{
	for (uint32_t i = 0; i < plan->step_count; i++)
		if (plan->steps[i].kind == STEP_TRUNCATE || plan->steps[i].kind == STEP_PARTS ||
		    !inode_is_here(plan->steps[i].inode))
			return false;
	return true;
}

static void enlist(struct change *change, uint32_t target, bool votes)
{
	uint32_t i = 0;

	while (i < change->participant_count && change->participants[i].target != target)
		i++;
	change->participant_count = MAX(change->participant_count, i + 1);
	change->participants[i].target = (uint16_t)target;
	change->participants[i].votes |= votes;
}

static void enlist_home(struct change *change, uint64_t inode)
{
	if (!inode_is_here(inode))
		enlist(change, inode_home(inode), true);
}

static void change_begin(struct change *change)
{
	const struct plan *plan = &change->message.plan;

	for (const struct step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
		if (step->kind == STEP_TRUNCATE)
			for (uint32_t i = 0; i < step->truncate.object_bound; i++)
				enlist(change, striping_target(&step->truncate.striping, i), false);
		else if (step->kind == STEP_PARTS)
			for (uint32_t i = 0; i < step->parts.directory.part_count; i++)
				enlist_home(change, part_number(step->inode, i));
		else
			enlist_home(change, step->inode);
	}
	change->values = plan_keep_values(&change->message.plan);
	change->hold = (struct hold){plan, this_daemon.target};
	hold_take(&change->hold);
	DL_APPEND(changes, change);
	change_count++;
}

static void change_free(struct change *change)
{
	DL_DELETE(changes, change);
	change_count--;
	free(change->values);
	free(change);
}

static int tell(struct change *change, uint32_t index, enum operation operation)
{
	struct request request = {operation, .change = &change->message};

	if (operation == OP_ABORT)
		request.change_id = change->message.plan.id;
	return peer_call(change->participants[index].target, &request, &(union reply){0},
			 &change->hold.waits_for);
}

static int ask_to_prepare(void *context, uint32_t index)
{
	struct change *change = context;
	struct participant *participant = &change->participants[index];
	int error = participant->votes ? tell(change, index, OP_PREPARE) : 0;

	participant->agreed = participant->votes && !error;
	return error;
}

/* A courtesy: one that misses this will inquire. */
static int ask_to_abort(void *context, uint32_t index)
{
	struct change *change = context;

	return change->participants[index].agreed ? tell(change, index, OP_ABORT) : 0;
}

static int ask_to_commit(void *context, uint32_t index)
{
	struct change *change = context;
	bool already_durable = change->message.durable && !change->participants[index].votes;

	return already_durable ? 0 : tell(change, index, OP_COMMIT);
}

static void commit_everywhere(struct change *change)
{
	uint64_t delay_ms = 1;

	while (peers_for_each(change->participant_count, ask_to_commit, change) != 0) {
		fiber_sleep_ms(delay_ms);
		delay_ms = MIN(2 * delay_ms, RETRY_DELAY_MS_MAX);
	}
}

/* Steps 3 to 6, in a fiber of their own, since they outlast the call. */
static void change_finish(void *argument)
{
	struct change *change = argument;

	db_sync();
	crash_point("change-decision-synced");
	pause_point("change-decided");
	commit_everywhere(change);
	crash_point("change-committed");
	change->finished = true;
	hold_release(&change->hold);

	fiber_sleep_ms(SYNC_DELAY_MS);
	change->message.durable = true;
	commit_everywhere(change);
	crash_point("change-durable");
	db_delete(key_of(TABLE_DECIDED, change->message.plan.id));
	db_commit();
	change_free(change);
}

static void codec_decision(struct codec *codec, void *record)
{
	struct change *change = record;

	codec_u64(codec, &change->asked_by.client);
	codec_u64(codec, &change->asked_by.sequence);
	codec_plan(codec, &change->message.plan);
}

static void update_node_reply(struct call *call)
{
	struct node_reply *reply = &call->reply.node;
	struct inode inode;

	if (inode_is_here(reply->referent.inode) && inode_get(reply->referent.inode, &inode) == 0 &&
	    call->request.operation != OP_MAKE && call->request.operation != OP_DELIVER)
		size_present(reply, &inode, call->session);
	reply->has_directory = reply->referent.inode != call->request.inode &&
			       inode_get(call->request.inode, &reply->directory) == 0;
	if (!reply->has_directory)
		return;
	cache_leases_grant(call->session, &reply->directory, CACHE_ATTRIBUTES);
	reply->steady_us = contention_steady_us(call->request.inode);
}

/* Step 2. */
static void decide(struct call *call, const struct plan *plan)
{
	steps_apply(plan);
	if (call->session && call->request.operation != OP_RENAME)
		update_node_reply(call);
	if (call->session)
		result_stage(call);
	db_commit();
	crash_point("change-decided");
}

static struct change *find_unfinished(const struct call *call)
{
	struct change *change;

	DL_FOREACH(changes, change)
		if (!change->finished && change->asked_by.client == call->session->client &&
		    change->asked_by.sequence == call->frame.sequence)
			break;
	return change;
}

int change_check_finished(struct call *call)
{
	uint64_t deadline_us = clock_us() + ANSWER_WITHIN_US;
	const struct change *change;

	while ((change = find_unfinished(call))) {
		uint64_t now_us = clock_us();

		call->blocked_on = change->hold.waits_for;
		if (now_us >= deadline_us)
			return STATUS_LATER;
		condition_wait(&hold_released, deadline_us - now_us);
	}
	return 0;
}

/* Step 1. */
static int prepare(struct call *call, struct change *change, handler *vet)
{
	bool any_votes = false;

	for (uint32_t i = 0; i < change->participant_count; i++)
		any_votes |= change->participants[i].votes;

	/* A truncation must not wait here: its plan has a copy of the inode. */
	int error =
		any_votes ? peers_for_each(change->participant_count, ask_to_prepare, change) : 0;

	if (any_votes)
		pause_point("change-voted");
	call->blocked_on = change->hold.waits_for;
	if (!error && vet)
		error = vet(call);
	if (!error && call->session)
		error = fencing_check(call);
	if (error)
		peers_for_each(change->participant_count, ask_to_abort, change);
	else
		crash_point("change-prepared");
	return error;
}

int change_run(struct call *call, const struct plan *plan, handler *vet)
{
	int error = call->session ? fencing_check(call) : 0; /* planning may have waited */

	if (!error)
		error = steps_check(call, plan);
	if (error)
		return error;
	if (plan_is_local(plan) && !vet) {
		decide(call, plan);
		return 0;
	}
	if (change_count >= CHANGES_MAX) {
		call->blocked_on = changes->hold.waits_for;
		return STATUS_LATER;
	}

	struct change *change = allocate(sizeof(*change));

	change->message.plan = *plan;
	change->message.client = call->session ? call->session->client : 0;
	change->asked_by = (struct asked_by){change->message.client, call->frame.sequence};
	change_begin(change);
	error = prepare(call, change, vet);
	if (error) {
		hold_release(&change->hold);
		change_free(change);
		return error;
	}
	db_put(key_of(TABLE_DECIDED, plan->id), codec_decision, change);
	decide(call, plan);
	call->frame.flags |= FRAME_RETRY;
	fiber_spawn(change_finish, change);
	return call->session ? change_check_finished(call) : 0;
}

void changes_resume(void)
{
	struct scan scan;

	for (scan_init_table(&scan, TABLE_DECIDED, 0); scan_next(&scan);) {
		struct change *change = allocate(sizeof(*change));

		scan_decode(&scan, codec_decision, change);
		change_begin(change);
		fiber_spawn(change_finish, change);
	}
	scan_fini(&scan);
	if (change_count > 0)
		crash_point("recover-changes");
}

void changes_for_each(void (*visit)(void *context, const struct plan *plan), void *context)
{
	const struct change *change;

	DL_FOREACH(changes, change)
		visit(context, &change->message.plan);
}

int handle_inquire(struct call *call)
{
	const struct change *change;

	DL_FOREACH(changes, change)
		if (change->message.plan.id == call->request.change_id)
			return 0;
	return -ENOENT;
}
