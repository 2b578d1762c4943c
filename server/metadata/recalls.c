/* A reply renews the leases only if it has every recall. A holder that has let its term run out
 * begins anew: one who has passed it over may have what it needs to answer, such as the turn to
 * append, and must not come to wait for it. */
#include "server/metadata/recalls.h"

#include "common/base/clock.h"
#include "server/metadata/cache_leases.h"
#include "server/sessions/sessions.h"

static bool is_ending;

void recalls_end_polls(void)
{
	is_ending = true;
	holders_wake_all();
}

static int take_answers(struct holder *holder, struct blob answers)
{
	struct codec decoder;

	codec_init_decoder(&decoder, answers);
	for (size_t count = 0; codec_has_more(&decoder); count++) {
		struct recall answer;

		codec_recall(&decoder, &answer);
		codec_require(&decoder, count < RECALLS_MAX);
		if (!decoder.error)
			cache_leases_take_answer(holder, answer);
	}
	return decoder.error ? -EINVAL : 0;
}

/* Returns the holder, if it is still there. */
static struct holder *await_recall(const struct call *call)
{
	const struct recalls_request *poll = &call->request.recalls;
	uint64_t client = call->session->client, until_us = clock_us() + CACHE_POLL_MS * 1000;

	for (;;) {
		struct holder *holder = holder_find(client);
		uint64_t now_us = clock_us();

		if (!holder || holder->token != poll->token || now_us >= until_us ||
		    holder->last_recall_id > poll->last_id || is_ending || call->stream->cut)
			return holder;
		condition_wait(holder_condition(client), until_us - now_us);
	}
}

static int renew_and_wait(struct call *call)
{
	const struct recalls_request *poll = &call->request.recalls;
	struct recalls_reply *reply = &call->reply.recalls;
	uint64_t token = holder_renew(call->session->client)->token;
	const struct holder *holder = await_recall(call);

	if (!holder || holder->token != token)
		return -ESTALE;
	reply->token = token;
	reply->last_id = holder->last_recall_id;
	reply->is_whole = cache_leases_list_recalls(
		holder, token == poll->token ? poll->last_id : 0, &call->output);
	reply->recalls = codec_output(&call->output);
	return call->output.error;
}

int handle_recalls(struct call *call)
{
	const struct recalls_request *request = &call->request.recalls;
	struct holder *holder = holder_find(call->session->client);
	int error = holder && holder->token == request->token
			    ? take_answers(holder, request->answers)
			    : 0;

	if (holder && (request->purpose == RECALLS_LEAVE || holder_has_lapsed(holder)))
		cache_leases_end_holder(holder);
	if (error || request->purpose != RECALLS_POLL)
		return error;
	return call->is_crowded || is_ending ? -EBUSY : renew_and_wait(call);
}
