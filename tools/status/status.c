/* weft status: the health and use of each target. */
#include "common/base/failure.h"
#include "common/base/size.h"
#include "common/process/command_line.h"
#include "tools/status/metrics.h"
#include "tools/support/commands.h"
#include "tools/support/output.h"

#include <inttypes.h>
#include <string.h>

#define REASONS_SHOWN_MAX 8

static void add_uptime(struct libscols_table *table, uint64_t milliseconds)
{
	static const struct {
		uint64_t seconds;
		const char *name;
	} units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
	uint64_t seconds = milliseconds / 1000;
	size_t i = 0;

	while (i < ARRAY_LENGTH(units) - 1 && seconds < 2 * units[i].seconds)
		i++;
	table_cell(table, "%" PRIu64 " %s", seconds / units[i].seconds, units[i].name);
}

static void add_row(struct libscols_table *table, uint32_t target,
		    const struct target_answer *answer)
{
	const struct target_status *status = &answer->status;
	char address[ADDRESS_TEXT_MAX];

	table_cell(table, "%u", target);
	table_cell(table, answer->error ? "down" : "up");
	if (answer->address.port != 0) {
		table_cell(table, "%s", answer->address.host);
		table_cell(table, "%s", address_format(&answer->address, address));
	}
	if (!answer->error) {
		add_uptime(table, status->uptime_ms);
		table_cell(table, "%" PRIu64, status->inodes);
		table_size_cell(table, status->bytes_used);
		table_size_cell(table, status->disk_free_bytes);
	}
	table_end_row(table, "-");
}

static bool shares_earlier_disk(const struct target_answer *answers, uint32_t target)
{
	for (uint32_t other = 0; other < target; other++) {
		if (!answers[other].error &&
		    answers[other].status.disk_id == answers[target].status.disk_id &&
		    strcmp(answers[other].address.host, answers[target].address.host) == 0)
			return true;
	}
	return false;
}

static void print_summary(const struct survey *survey)
{
	uint64_t used = 0, free = 0, inodes = 0, checksum_errors = 0;
	uint32_t without_io_uring = 0;
	char used_text[SIZE_TEXT_MAX], free_text[SIZE_TEXT_MAX];

	for (uint32_t target = 0; target < survey->store->target_count; target++) {
		const struct target_status *status = &survey->answers[target].status;

		if (survey->answers[target].error)
			continue;
		used += status->bytes_used;
		free += shares_earlier_disk(survey->answers, target) ? 0 : status->disk_free_bytes;
		inodes += status->inodes;
		checksum_errors += status->counters.checksum_errors;
		without_io_uring += !status->uses_io_uring;
	}
	printf("\n%u of %u targets up: %s in %" PRIu64 " inode%s, %s free\n", survey->up_count,
	       survey->store->target_count, size_format(used, used_text), inodes, plural(inodes),
	       size_format(free, free_text));
	if (without_io_uring > 0)
		printf("%u of them run without io_uring\n", without_io_uring);
	if (checksum_errors > 0)
		printf("Checksum errors: %" PRIu64 "; 'fsck.weft -n --scrub' names the files\n",
		       checksum_errors);
}

static void print_table(const struct survey *survey)
{
	static const char *const headings[] = {">TARGET", "STATE", "HOST",  "ADDRESS", ">UPTIME",
					       ">INODES", ">USED", ">FREE", NULL};
	struct libscols_table *table = table_new(headings);
	uint32_t count = survey->store->target_count, shown = 0;

	for (uint32_t target = 0; target < count; target++)
		add_row(table, target, &survey->answers[target]);
	table_print_and_free(table);
	if (survey->up_count == 0)
		return;
	print_summary(survey);
	for (uint32_t target = 0; target < count; target++) {
		if (survey->answers[target].error && shown++ < REASONS_SHOWN_MAX)
			print_line("Target %u: %s", target, survey->answers[target].reason);
	}
}

static void print_text(const struct survey *survey, const struct staging *staging)
{
	print_table(survey);
	staging_print(staging);
}

static int judge(const struct survey *survey)
{
	uint32_t down = survey->store->target_count - survey->up_count;

	if (down == 0)
		return 0;
	if (survey->up_count == 0)
		return failure(-EHOSTDOWN, "%s is down; 'weft up' starts it", survey->store->path);
	return failure(-EHOSTDOWN, "%u target%s down; see %s/logs, or run 'weft up' again", down,
		       down == 1 ? " is" : "s are", survey->store->path);
}

int command_status(int argc, char **argv)
{
	const char *json = NULL, *prometheus = NULL;
	const struct flag flags[] = {
		{"json", 0, NULL, "print JSON", &json},
		{"prometheus", 0, NULL, "print Prometheus text", &prometheus},
		{0},
	};
	const struct command_line line = {
		.name = "weft status",
		.operands = "STORE",
		.about = "Show the health and use of each target. Exits with 1 if one is down.",
		.flags = flags,
		.operands_least = 1,
		.operands_most = 1,
	};
	const char *path = command_line_parse(&line, argc, argv)[0];
	static struct staging staging;
	struct survey survey;

	if (json && prometheus)
		command_misused("give --json or --prometheus, not both");
	int error = survey_init(&survey, path);
	if (error)
		return command_finish(error);
	error = survey_take(&survey, SURVEY_TIMEOUT_MS);
	if (!error) {
		staging_look_at(&staging, &survey);
		(json         ? metrics_print_json
		 : prometheus ? metrics_print_prometheus
			      : print_text)(&survey, &staging);
		error = judge(&survey);
	}
	int status = command_finish(error);
	survey_fini(&survey);
	return status;
}
