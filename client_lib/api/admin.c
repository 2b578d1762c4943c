/* Requests to several daemons at once, for Weft's own commands. */

#include "client_lib/client.h"
#include "client_lib/net/call_trouble.h"
#include "client_lib/net/growth.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USE_TIMEOUT_MS 1000

struct admin_round {
	struct weft *client;
	int count;
	struct call calls[]; /* the first `count` form a list */
};

static struct admin_round *round_new(struct weft *client, uint32_t capacity)
{
	struct admin_round *round = malloc(sizeof(*round) + capacity * sizeof(struct call));

	if (round)
		*round = (struct admin_round){client};
	return round;
}

struct admin_round *admin_round_new(struct weft *client)
{
	return round_new(client, client->credentials.target_count);
}

void admin_round_clear(struct admin_round *round)
{
	while (round->count > 0)
		call_fini(&round->calls[--round->count]);
}

void admin_round_free(struct admin_round *round)
{
	if (round)
		admin_round_clear(round);
	free(round);
}

void admin_round_add(struct admin_round *round, uint32_t target, struct request request)
{
	struct call *call = &round->calls[round->count++];

	call_init(call, round->client, target, request);
	call->interruptible = true;
	if (call > round->calls)
		call[-1].next = call;
}

int admin_round_wait(struct admin_round *round)
{
	return round->count > 0 && calls_wait(round->calls, NULL) != 0 ? -EINTR : round->count;
}

struct admin_answer admin_round_answer(const struct admin_round *round, int index)
{
	const struct call *call = &round->calls[index];

	return (struct admin_answer){call->target, call->result,
				     call->result ? call_trouble(call) : "", &call->reply};
}

static struct admin_round *round_for_all(struct weft *client, uint32_t count,
					 struct request request, uint32_t timeout_ms)
{
	struct admin_round *round = round_new(client, count);

	for (uint32_t i = 0; round && i < count; i++) {
		admin_round_add(round, i, request);
		round->calls[i].timeout_ms = timeout_ms;
		round->calls[i].interruptible = false;
	}
	return round;
}

static void ask_all(struct weft *client, uint32_t count, enum operation operation,
		    uint32_t timeout_ms, struct target_answer *answers)
{
	struct admin_round *round =
		round_for_all(client, count, (struct request){operation}, timeout_ms);

	for (uint32_t i = 0; i < count; i++) {
		answers[i] = (struct target_answer){.error = -ENOMEM, .reason = "out of memory"};
		if (round)
			round->calls[i].reply.status = &answers[i].status;
	}
	if (round)
		calls_run(round->calls);
	for (int i = 0; round && i < round->count; i++) {
		answers[i].error = round->calls[i].result;
		answers[i].address = link_address(&client->links[i]);
		snprintf(answers[i].reason, sizeof(answers[i].reason), "%s",
			 admin_round_answer(round, i).reason);
	}
	admin_round_free(round);
}

void admin_survey(struct weft *client, uint32_t timeout_ms, struct target_answer *answers)
{
	ask_all(client, client->credentials.target_count, OP_STATUS, timeout_ms, answers);
}

struct target_answer *admin_survey_all(struct weft *client, uint32_t timeout_ms, uint32_t *count)
{
	struct target_answer *answers = NULL;

	do {
		*count = client->target_count;
		free(answers);
		answers = malloc(*count * sizeof(*answers));
		if (answers)
			ask_all(client, *count, OP_STATUS, timeout_ms, answers);
		for (uint32_t i = 0; answers && i < *count; i++)
			if (!answers[i].error && answers[i].status.target_count > 0)
				growth_follow_daemon(client, answers[i].status.target_count);
	} while (answers && *count < client->target_count);
	return answers;
}

void admin_shun(struct weft *client, const struct target_answer *answers, uint32_t count)
{
	client->shuns = true;
	for (uint32_t i = 0; i < count; i++)
		client->links[i].is_shunned = answers[i].error != 0;
}

void admin_stop(struct weft *client, uint32_t timeout_ms, struct target_answer *answers)
{
	ask_all(client, client->credentials.target_count, OP_STOP, timeout_ms, answers);
}

void admin_stop_unmapped(struct weft *client, uint32_t timeout_ms)
{
	struct admin_round *round = round_for_all(
		client, client->target_count, (struct request){OP_STOP, .stop = {1}}, timeout_ms);

	if (round)
		calls_run(round->calls);
	admin_round_free(round);
}

struct store_use admin_ask_use(struct weft *client, bool dismisses)
{
	struct admin_round *round =
		round_for_all(client, client->target_count,
			      (struct request){OP_USE, .use = {dismisses}}, USE_TIMEOUT_MS);
	struct store_use sum = {0};

	if (round)
		calls_run(round->calls);
	for (int i = 0; round && i < round->count; i++) {
		const struct store_use *use = &round->calls[i].reply.use;

		if (round->calls[i].result)
			continue;
		sum.users = MAX(sum.users, use->users);
		sum.is_ending |= use->is_ending;
		sum.awaits_job |= use->awaits_job;
		sum.is_dismissed |= use->is_dismissed;
	}
	admin_round_free(round);
	return sum;
}

int admin_relay(struct weft *client, uint32_t target, struct blob request, uint32_t timeout_ms,
		char answer[RELAY_BYTES_MAX])
{
	struct call call;

	call_init(&call, client, target, (struct request){OP_RELAY, .relay = request});
	call.timeout_ms = timeout_ms;

	int result = calls_run(&call);

	if (result == 0) {
		result = (int)MIN(call.reply.bytes.bytes, RELAY_BYTES_MAX);
		memcpy(answer, call.reply.bytes.data, (size_t)result);
	}
	call_fini(&call);
	return result;
}

int admin_recalls(struct weft *client, uint32_t target, struct recalls_request request,
		  struct recalls_reply *reply, void (*hear)(void *context, struct recall recall),
		  void *context)
{
	struct codec recalls;
	struct call call;

	call_init(&call, client, target, (struct request){OP_RECALLS, .recalls = request});
	call.timeout_ms = CACHE_TERM_MS;

	int error = calls_run(&call);

	*reply = call.reply.recalls;
	codec_init_decoder(&recalls, error ? (struct blob){0} : reply->recalls);
	while (codec_has_more(&recalls)) {
		struct recall recall;

		codec_recall(&recalls, &recall);
		if (!recalls.error)
			hear(context, recall);
	}
	call_fini(&call);
	return error ? error : recalls.error;
}

void admin_leave(struct weft *client)
{
	struct admin_round *round = round_for_all(
		client, client->target_count,
		(struct request){OP_RECALLS, .recalls.purpose = RECALLS_LEAVE}, USE_TIMEOUT_MS);

	if (round)
		calls_run(round->calls);
	admin_round_free(round);
}
