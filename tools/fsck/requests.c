/* Rounds of calls: one to each target that has work left, all under way together. */
#include "tools/fsck/requests.h"

#include "client_lib/net/call.h"
#include "common/base/failure.h"
#include "tools/fsck/progress.h"

#include <signal.h>

static volatile sig_atomic_t cancelled;

static void cancel(int signal_number)
{
	(void)signal_number;
	cancelled = true;
}

void requests_catch_signals(void)
{
	static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

	for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
		sigaction(signals[i], &(struct sigaction){.sa_handler = cancel}, NULL);
}

int requests_check_cancelled(void)
{
	return cancelled ? failure(-ECANCELED, "interrupted; it is safe to run again") : 0;
}

struct round {
	struct weft *client;
	struct call *calls; /* the first `count` form a list */
	uint32_t count;
};

static struct round round_new(struct weft *client)
{
	return (struct round){client,
			      allocate(admin_store(client)->target_count * sizeof(struct call))};
}

static void round_add(struct round *round, uint32_t target, struct request request)
{
	struct call *call = &round->calls[round->count++];

	call_init(call, round->client, target, request);
	call->interruptible = true;
	if (call > round->calls)
		call[-1].next = call;
}

static void round_clear(struct round *round)
{
	while (round->count > 0)
		call_fini(&round->calls[--round->count]);
}

static int explain(const struct call *call)
{
	if (call->result == -EBUSY)
		return failure(
			-EBUSY,
			"a client is connected to target %u; to repair the store, unmount it "
			"and end its programs, or run 'weft down' first",
			call->target);
	if (call->result == -ENOLCK)
		return failure(
			-ENOLCK,
			"the daemon of target %u was restarted or cut off during the repair; "
			"run it again",
			call->target);
	return failure(call->result, "target %u: %s; see %s/logs/target-%u.log", call->target,
		       call_trouble(call), admin_store(call->client)->path, call->target);
}

static int round_run(struct round *round)
{
	int error = requests_check_cancelled();

	while (!error && calls_wait(round->calls, NULL) != 0)
		error = requests_check_cancelled();
	for (uint32_t i = 0; i < round->count && !error; i++)
		if (round->calls[i].result)
			error = explain(&round->calls[i]);
	return error;
}

int inspect_all(struct weft *client, bool exclusive, struct inspection *inspections)
{
	struct round round = round_new(client);

	for (uint32_t target = 0; target < admin_store(client)->target_count; target++)
		round_add(&round, target, (struct request){OP_INSPECT, .inspect = {exclusive}});

	int error = round_run(&round);

	for (uint32_t i = 0; i < round.count && !error; i++)
		inspections[i] = round.calls[i].reply.inspection;
	round_clear(&round);
	free(round.calls);
	return error;
}

static int take_page(const struct call *call, finding_taker *take, void *context)
{
	struct codec findings;

	for (codec_init_decoder(&findings, call->reply.page.findings); codec_has_more(&findings);) {
		struct finding finding;

		codec_finding(&findings, call->request.scan.subject, &finding);
		if (findings.error)
			return failure(-EBADMSG, "target %u sent a malformed finding",
				       call->target);
		take(context, call->target, &finding);
	}
	progress_add(call->reply.page.passed_bytes);
	return 0;
}

int scan_all(struct weft *client, enum subject subject, finding_taker *take, void *context)
{
	uint32_t count = admin_store(client)->target_count;
	struct page_reply *pages = allocate(count * sizeof(*pages));
	struct round round = round_new(client);
	int error = 0;

	for (bool more = true; more && !error; round_clear(&round)) {
		for (uint32_t target = 0; target < count; target++)
			if (!pages[target].complete)
				round_add(&round, target,
					  (struct request){OP_SCAN,
							   .scan = {subject, pages[target].next}});
		error = round_run(&round);
		more = false;
		for (const struct call *call = round.calls; call && !error; call = call->next) {
			error = take_page(call, take, context);
			pages[call->target] = call->reply.page;
			more |= !call->reply.page.complete;
		}
	}
	free(round.calls);
	free(pages);
	return error;
}

static int by_kind_and_target(const void *a, const void *b)
{
	const struct order *left = a, *right = b;

	if (left->repair.kind != right->repair.kind)
		return left->repair.kind < right->repair.kind ? -1 : 1;
	return (left->target > right->target) - (left->target < right->target);
}

/* The orders of one kind for one target that are still to be sent. */
struct queue {
	struct order *next, *end;
};

static void add_batch(struct round *round, struct queue *queue)
{
	/* Accepting reads the blocks again, and a request must not outlast the time-out. */
	size_t limit = queue->next->repair.kind == REPAIR_ACCEPT ? REPAIRS_MAX / 16 : REPAIRS_MAX;
	size_t count = MIN((size_t)(queue->end - queue->next), limit);
	struct codec repairs;

	codec_init_encoder(&repairs, FRAME_BODY_BYTES_MAX);
	for (size_t i = 0; i < count; i++)
		codec_repair(&repairs, &queue->next[i].repair);
	if (repairs.error == -ENOMEM)
		out_of_memory();
	assert(!repairs.error);
	round_add(round, queue->next->target,
		  (struct request){OP_REPAIR, .repairs = codec_output(&repairs)});
	codec_fini(&repairs);
	queue->next += count;
	progress_add(count);
}

static int drain(struct round *round, struct queue *queues, uint32_t count)
{
	for (int error = 0;; round_clear(round)) {
		for (uint32_t i = 0; i < count && !error; i++)
			if (queues[i].next != queues[i].end)
				add_batch(round, &queues[i]);
		if (round->count == 0)
			return error;
		error = round_run(round);
	}
}

/* A target that stopped keeping others away may have let a client change any other, unseen by the
 * scans. */
static int check_exclusion(struct round *round, uint32_t count)
{
	for (uint32_t target = 0; target < count; target++)
		round_add(round, target, (struct request){OP_REPAIR, .repairs = {"", 0}});

	int error = round_run(round);

	round_clear(round);
	return error;
}

int repair_all(struct weft *client, UT_array *orders)
{
	uint32_t count = admin_store(client)->target_count;
	struct queue *queues = allocate(count * sizeof(*queues));
	struct round round = round_new(client);
	struct order *order;
	int error = utarray_len(orders) > 0 ? check_exclusion(&round, count) : 0;

	array_sort(orders, by_kind_and_target);
	progress_begin("Repairing", utarray_len(orders));
	ARRAY_FOREACH(orders, order) {
		const struct order *next = utarray_next(orders, order);
		struct queue *queue = &queues[order->target];

		*queue = (struct queue){queue->next == queue->end ? order : queue->next, order + 1};
		if (!error && (!next || next->repair.kind != order->repair.kind))
			error = drain(&round, queues, count);
	}
	progress_end();
	free(round.calls);
	free(queues);
	return error;
}
