/* Asks all daemons at once, without waiting for those that are away. */
#include "client_lib/api/admin.h"

#include "client_lib/client.h"
#include "client_lib/net/call.h"

#include <stdio.h>
#include <stdlib.h>

const struct store *admin_store(const struct weft *client)
{
	return client->store;
}

static void ask_all(struct weft *client, enum operation operation, uint32_t timeout_ms,
		    struct target_answer *answers)
{
	uint32_t count = client->credentials.target_count;
	struct call *calls = calloc(count, sizeof(*calls)), *list = NULL;

	for (uint32_t i = 0; i < count; i++) {
		answers[i] = (struct target_answer){.error = -ENOMEM, .reason = "out of memory"};
		if (!calls)
			continue;
		call_init(&calls[i], client, i, (struct request){operation});
		calls[i].timeout_ms = timeout_ms;
		calls[i].reply.status = &answers[i].status;
		calls[i].next = list;
		list = &calls[i];
	}
	calls_run(list);
	for (uint32_t i = 0; calls && i < count; i++) {
		answers[i].error = calls[i].result;
		answers[i].address = link_address(&client->links[i]);
		snprintf(answers[i].reason, sizeof(answers[i].reason), "%s",
			 calls[i].result ? call_trouble(&calls[i]) : "");
		call_fini(&calls[i]);
	}
	free(calls);
}

void admin_survey(struct weft *client, uint32_t timeout_ms, struct target_answer *answers)
{
	ask_all(client, OP_STATUS, timeout_ms, answers);
}

void admin_stop(struct weft *client, uint32_t timeout_ms, struct target_answer *answers)
{
	ask_all(client, OP_STOP, timeout_ms, answers);
}
