/* weft drain: moves everything off some hosts of a running store. */
#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/process/command_line.h"
#include "common/store/drained.h"
#include "common/store/tending.h"
#include "tools/launch/turn.h"
#include "tools/resize/conversion.h"
#include "tools/resize/moving.h"
#include "tools/resize/running.h"
#include "tools/support/commands.h"
#include "tools/support/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEARING_MS 10000
#define CLEARING_LOOK_US 20000

struct drain {
	struct hosts named;
	struct hosts holders; /* the hosts that have copies */
	struct wishes wishes;
};

static const char *find_own_name(const struct hosts *holders, const char *name)
{
	for (uint32_t i = 0; i < holders->count; i++)
		if (host_is_same(holders->names[i], host_without_user(name)))
			return holders->names[i];
	return NULL;
}

static int refuse_stranger(const struct hosts *holders, const char *name)
{
	char *names = hosts_join(holders, ' ');
	int error = failure(-ENOENT, "'%s' is no host of this store; those are: %s", name,
			    names ? names : "");

	free(names);
	return error;
}

/* A host may be known to the store and hold nothing, as after an earlier run. */
static int find_leaving(struct drain *drain, const struct survey *survey)
{
	static struct store_hosts known;
	const struct hosts *holders = &drain->holders;
	struct hosts *leaving = &drain->wishes.leaving;
	int error = store_hosts_recall(&known, survey->store);

	running_list_hosts(survey, &drain->holders);
	for (uint32_t i = 0; !error && i < drain->named.count; i++) {
		const char *name = host_without_user(drain->named.names[i]);
		const char *own_name = find_own_name(holders, name);

		if (!own_name && !host_is_drained(survey->store, name) &&
		    (!hosts_include(&known.hosts, name) ||
		     !running_all_are_known(holders, &known.hosts)))
			return refuse_stranger(holders, name);
		snprintf(leaving->names[leaving->count++], HOST_NAME_BYTES_MAX, "%s",
			 own_name ? own_name : name);
	}
	return error;
}

static bool holds_any(const struct hosts *holders, const struct hosts *leaving)
{
	for (uint32_t i = 0; i < leaving->count; i++)
		if (hosts_find(holders, leaving->names[i]))
			return true;
	return false;
}

/* Returns whether the daemons have anything to move, or a negative errno. */
static int begin(void *context, struct survey *survey)
{
	struct drain *drain = context;
	const struct hosts *leaving = &drain->wishes.leaving;

	if (survey->store->used_count < survey->store->target_count)
		return failure(-EBUSY,
			       "targets are being added; finish that with 'weft add' first");

	int error = find_leaving(drain, survey);

	if (!error && (error = moving_check(survey, &drain->wishes)))
		return failure(error, "nothing was moved: %s", failure_text(error));

	bool moves = !error && (survey->store->has_maps || holds_any(&drain->holders, leaving));

	if (moves)
		error = conversion_run(survey);
	for (uint32_t i = 0; !error && i < leaving->count; i++)
		error = host_set_drained(survey->store, leaving->names[i], true);
	if (!error && moves)
		error = moving_begin(survey, &drain->wishes);
	return error ? error : moves;
}

/* Otherwise the daemons would go on trying, and their unfinished copies would keep a disk full.
 * Returns whether this run or an earlier one had begun, or a negative errno. */
static int call_off(void *context, struct survey *survey)
{
	struct drain *drain = context;
	struct hosts *leaving = &drain->wishes.leaving;
	bool had_begun = false;
	int error = 0;

	running_list_hosts(survey, &drain->holders);
	for (uint32_t i = 0; !error && i < leaving->count; i++) {
		const char *name = leaving->names[i];

		if (!hosts_find(&drain->holders, name) || !host_is_drained(survey->store, name))
			continue;
		command_say("calling off the drain of %s, for lack of room", name);
		had_begun = true;
		error = host_set_drained(survey->store, name, false);
	}
	leaving->count = 0;
	return error ? error : had_begun;
}

static int give_up(struct drain *drain, struct survey *survey)
{
	char cause[KIB];

	snprintf(cause, sizeof(cause), "%s", failure_text(-ENOSPC));

	int error = moving_run(survey, &drain->wishes, call_off, drain);

	if (error)
		command_say("%s", failure_text(error));
	return failure(-ENOSPC, "%s", cause);
}

/* A host that is handed back at once would keep its copies. One may hang, so this has a limit. */
static void await_clearing(const struct store *store, const struct hosts *hosts)
{
	uint64_t deadline_ms = clock_ms() + CLEARING_MS;

	for (uint32_t i = 0; i < hosts->count; i++) {
		const char *name = hosts->names[i];

		while (!host_is_cleared(store, name) && tending_goes_on(store, name)) {
			if (clock_ms() > deadline_ms) {
				command_say("%s has yet to delete its old copies", name);
				break;
			}
			usleep(CLEARING_LOOK_US);
		}
	}
}

static int drain_hosts(struct drain *drain, struct survey *survey)
{
	struct turn turn = {0};
	int error = moving_run(survey, &drain->wishes, begin, drain);

	if (error)
		return error == -ENOSPC ? give_up(drain, survey) : error;
	await_clearing(survey->store, &drain->wishes.leaving);
	error = turn_take_to_start(&turn, survey->store);
	if (!error)
		error = store_hosts_forget(survey->store, &drain->wishes.leaving);
	turn_end(&turn);
	return error;
}

int command_drain(int argc, char **argv)
{
	static struct drain drain;
	const struct flag flags[] = {{0}};
	const struct command_line line = {
		.name = "weft drain",
		.operands = "STORE HOST...",
		.about = "Move everything off these hosts, while the store is in use. It\n"
			 "returns when they can be switched off.",
		.flags = flags,
		.operands_least = 2,
		.operands_most = 1 + HOSTS_MAX,
	};
	char **operands = command_line_parse(&line, argc, argv);
	struct survey survey;
	int error = 0;

	for (char **name = operands + 1; !error && *name; name++)
		error = hosts_parse_copy(&drain.named, *name, "the hosts to drain");
	if (!error)
		error = running_open(&survey, operands[0]);
	if (error)
		return command_finish(error);
	error = drain_hosts(&drain, &survey);
	for (uint32_t i = 0; !error && i < drain.named.count; i++)
		print_line("%s holds nothing of %s, and can be switched off", drain.named.names[i],
			   survey.store->path);
	survey_fini(&survey);
	return command_finish(error);
}
