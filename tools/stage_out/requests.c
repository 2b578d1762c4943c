/* The stager may be restarted at any time, with its daemon or alone, and is then asked again. */
#include "tools/stage_out/requests.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/size.h"
#include "common/process/command_line.h"
#include "tools/support/output.h"

#include <inttypes.h>
#include <unistd.h>

#define ASK_TIMEOUT_MS 10000
#define ASK_TRIES 10
#define POLL_US 50000
#define SILENT_MS 2000
#define LONG_MS 5000

static bool is_worth_repeating(int error)
{
	return error == -ECONNABORTED || error == -EBUSY || error == -ECONNRESET;
}

int stage_out_ask(struct weft *client, enum copier_task task, struct stage_out_report *report)
{
	struct copier_request request = {task};
	struct copier_answer answer;
	int error;

	for (unsigned tries = 1;; tries++) {
		error = copier_ask(client, STAGING_TARGET, &request, ASK_TIMEOUT_MS, &answer);
		if (!is_worth_repeating(error) || tries == ASK_TRIES)
			break;
		usleep(POLL_US);
	}
	if (error || answer.error)
		return error ? error : failure(-EIO, "%s", answer.reason);
	*report = answer.report;
	return 0;
}

struct wait {
	uint64_t began_ms;
	bool has_said_size, has_said_open, has_said_where;
};

static void explain(struct wait *wait, const struct stage_out_backlog *backlog)
{
	char bytes[SIZE_TEXT_MAX];

	if (clock_ms() - wait->began_ms < SILENT_MS || backlog->files == 0)
		return;
	if (backlog->files > backlog->open_files && !wait->has_said_size)
		command_say("waiting for %" PRIu64 " file%s, %s, to be staged out", backlog->files,
			    plural(backlog->files), size_format(backlog->bytes, bytes));
	if (backlog->files == backlog->open_files && !wait->has_said_open)
		command_say("waiting for %" PRIu64 " file%s to be closed: %s%s", backlog->files,
			    plural(backlog->files), backlog->open_file,
			    backlog->files > 1 ? " and others" : "");
	*(backlog->files > backlog->open_files ? &wait->has_said_size : &wait->has_said_open) =
		true;
}

/* A destination that hangs gives no failure, and may stop a round before it has found a file. */
static void name_destination(struct wait *wait, const struct store *store)
{
	static struct rules rules;

	if (clock_ms() - wait->began_ms < LONG_MS || wait->has_said_where)
		return;
	wait->has_said_where = true;
	if (rules_read(store, &rules) == 0 && rules.count > 0)
		command_say("still staging out to %s%s; 'weft stage-out --cancel' gives that up",
			    rules.each[0].destination, rules.count > 1 ? " and others" : "");
}

static int name_failures(const struct store *store, const struct stage_out_backlog *backlog)
{
	char bytes[SIZE_TEXT_MAX];

	return failure(-EIO,
		       "stage-out: %s; the store keeps %" PRIu64 " file%s, %s, that %s not out. "
		       "See %s/logs/stage-out.log",
		       backlog->failure, backlog->files, plural(backlog->files),
		       size_format(backlog->bytes, bytes), backlog->files == 1 ? "is" : "are",
		       store->path);
}

/* Files that are open or changing are left to the stager's own rounds, which cost less. When those
 * have nothing left, one more is asked for. */
int stage_out_wait(struct weft *client, enum copier_task task)
{
	struct wait wait = {clock_ms()};
	struct stage_out_report asked, now;
	int error = stage_out_ask(client, task, &asked);

	while (!error && (error = stage_out_ask(client, COPIER_REPORT, &now)) == 0) {
		bool is_restarted = now.run != asked.run, is_answered = now.answered >= asked.asked;

		if (!is_restarted && now.complete >= asked.asked)
			return 0;
		if (!is_restarted && is_answered && now.backlog.failures > 0)
			return name_failures(client_store(client), &now.backlog);
		explain(&wait, &now.backlog);
		name_destination(&wait, client_store(client));
		usleep(POLL_US);
		if (is_restarted || (is_answered && now.backlog.files == 0))
			error = stage_out_ask(client, task, &asked);
	}
	return error;
}

/* One that cannot be read counts: the stager will say what is wrong with it. */
static bool has_rules(const struct store *store)
{
	static struct rules rules;

	return rules_read(store, &rules) != 0 || rules.count > 0;
}

int stage_out_finish(struct weft *client, bool is_up)
{
	const struct store *store = client_store(client);

	if (!has_rules(store) || (!is_up && rules_are_finished(store)))
		return 0;
	/* It may be busy or restarting, and to pass it over would leave the results behind. */
	if (is_up || stage_out_ask(client, COPIER_REPORT, &(struct stage_out_report){0}) == 0)
		return stage_out_wait(client, COPIER_FINISH);
	return failure(
		-EIO,
		"the stage-out of %s is unfinished, and target %d is down; 'weft up' resumes "
		"it, and 'weft stage-out --cancel' gives it up",
		store->path, STAGING_TARGET);
}

int stage_out_resume(const char *store_path)
{
	struct stage_out_report report;
	struct weft *client;
	int error = weft_connect(store_path, NULL, &client);

	if (error)
		return error;
	if (has_rules(client_store(client)))
		error = stage_out_ask(client, COPIER_ROUND, &report);
	weft_disconnect(client);
	return error;
}
