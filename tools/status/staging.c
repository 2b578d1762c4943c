/* How a store's stage-out stands. */
#include "tools/status/staging.h"

#include "common/base/failure.h"
#include "common/base/size.h"
#include "tools/stage_out/mirror.h"
#include "tools/support/output.h"

#include <inttypes.h>

static int ask_stager(struct staging *staging, const struct store *store)
{
	struct stage_out_report report;
	struct weft *client;
	int error = weft_connect(store->path, NULL, &client);

	if (error)
		return error;
	error = stage_out_ask(client, COPIER_REPORT, &report);
	weft_disconnect(client);
	staging->is_running = !error;
	if (!error)
		staging->backlog = report.backlog;
	return error;
}

/* Only the store's owner can read the rules. */
void staging_look_at(struct staging *staging, const struct survey *survey)
{
	int error = rules_read(survey->store, &staging->rules);

	if (!error && staging->rules.count == 0)
		return;
	if (!survey->answers[STAGING_TARGET].error)
		error = ask_stager(staging, survey->store);
	else if (!error && !rules_are_finished(survey->store))
		error = failure(-EHOSTDOWN, "it is unfinished, and target %d is down",
				STAGING_TARGET);
	if (error)
		backlog_add_failure(&staging->backlog, failure_text(error));
}

bool staging_is_wanted(const struct staging *staging)
{
	return staging->rules.count > 0 || staging->is_running || staging->backlog.failures > 0;
}

void staging_print(const struct staging *staging)
{
	const struct stage_out_backlog *backlog = &staging->backlog;
	char bytes[SIZE_TEXT_MAX];

	if (!staging_is_wanted(staging))
		return;
	putchar('\n');
	for (size_t i = 0; i < staging->rules.count; i++) {
		const struct rule *rule = &staging->rules.each[i];

		print_line("Stage-out: weft:%s to %s%s", rule->source, rule->destination,
			   rule->deletes ? ", with --delete" : "");
	}
	if (staging->is_running)
		print_line("Backlog: %" PRIu64 " file%s, %s", backlog->files,
			   plural(backlog->files), size_format(backlog->bytes, bytes));
	if (backlog->open_files > 0)
		print_line("Open for writing: %s (1 of %" PRIu64 ")", backlog->open_file,
			   backlog->open_files);
	if (backlog->failures > 0)
		print_line("Failure: %s (1 of %" PRIu64 ")", backlog->failure, backlog->failures);
}

static json_t *count_if(bool is_known, uint64_t count)
{
	return is_known ? json_integer((json_int_t)count) : json_null();
}

json_t *staging_json(const struct staging *staging)
{
	const struct stage_out_backlog *backlog = &staging->backlog;

	if (!staging_is_wanted(staging))
		return json_null();
	json_t *rules = json_array();
	for (size_t i = 0; i < staging->rules.count; i++) {
		const struct rule *rule = &staging->rules.each[i];

		json_array_append_new(rules,
				      json_pack("{sososb}", "source", json_text(rule->source),
						"destination", json_text(rule->destination),
						"delete", rule->deletes));
	}
	return json_pack("{sosososososo}", "rules", rules, "backlog_files",
			 count_if(staging->is_running, backlog->files), "backlog_bytes",
			 count_if(staging->is_running, backlog->bytes), "open_files",
			 count_if(staging->is_running, backlog->open_files), "failures",
			 count_if(true, backlog->failures), "failure",
			 backlog->failures ? json_text(backlog->failure) : json_null());
}
