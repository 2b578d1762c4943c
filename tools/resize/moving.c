/* Each round plans from the maps as they then are, so it does not matter how far an earlier run
 * got. */
#include "tools/resize/moving.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/size.h"
#include "common/register/register.h"
#include "tools/launch/turn.h"
#include "tools/resize/running.h"
#include "tools/support/copies.h"
#include "tools/support/output.h"

#include <stdio.h>
#include <unistd.h>

#define SWAPS_MAX 100
#define TROUBLE_MS 60000 /* for which a target may be down, or have no host to go to */
#define TERMINAL_EVERY_MS 500
#define LINE_EVERY_MS 10000

static struct planning planning;

/* A target without a map is planned for by the one that it would get. */
static struct map map_of(const struct survey *survey, uint32_t target)
{
	struct map map = {.wanted_copies = 1, .primary = FIRST_COPY, .next_id = FIRST_COPY};

	if (survey->store->has_maps)
		return survey->maps[target];
	map.shares_hosts = running_count_hosts(survey) == 1;
	map_add(&map, &survey->answers[target].address)->state = COPY_CURRENT;
	return map;
}

int moving_check(struct survey *survey, const struct wishes *wishes)
{
	int result = survey_read_maps(survey, MAPS_OF_ALL_TARGETS);

	if (result)
		return result;
	planning_begin(&planning, survey, wishes);
	for (uint32_t target = 0; result >= 0 && target < survey->store->used_count; target++) {
		struct map map = map_of(survey, target);

		result = planning_revise(&planning, target, &map);
	}
	return MIN(result, 0);
}

static int revise(const struct survey *survey, uint32_t target)
{
	struct map *map = &survey->maps[target];

	for (int swaps = 0; swaps < SWAPS_MAX; swaps++) {
		struct map proposal = *map;
		int result = planning_revise(&planning, target, &proposal);

		proposal.version++;
		if (result <= 0 || (result = register_swap(survey->store, target, &proposal, map)))
			return result;
	}
	return failure(-EAGAIN, "the map of target %u keeps changing", target);
}

int moving_begin(struct survey *survey, const struct wishes *wishes)
{
	int error = survey_read_maps(survey, MAPS_OF_ALL_TARGETS);

	planning_begin(&planning, survey, wishes);
	for (uint32_t target = 0; !error && target < survey->store->target_count; target++)
		if (survey->maps[target].version > 0)
			error = revise(survey, target);
	return error;
}

struct progress {
	uint32_t targets_left;
	uint64_t bytes_left;
};

static bool is_settled(const struct survey *survey, uint32_t target)
{
	const struct map *map = &survey->maps[target];

	return map_is_complete(map) && map->count == map->wanted_copies &&
	       !survey->answers[target].error && copies_of(survey, target).count == map->count &&
	       copies_count(survey, target, HEALTH_CURRENT) == map->count;
}

static struct progress measure(const struct survey *survey)
{
	struct progress progress = {0};

	for (uint32_t target = 0; target < survey->store->used_count; target++) {
		const struct map *map = &survey->maps[target];

		progress.targets_left += !is_settled(survey, target);
		for (const struct map_copy *copy = map->copies; copy < map->copies + map->count;
		     copy++)
			progress.bytes_left += planning_bytes_to_come(survey, target, copy);
	}
	return progress;
}

static void show(const struct survey *survey, struct progress progress)
{
	static uint64_t shown_ms;
	bool is_terminal = isatty(STDERR_FILENO);
	char left[SIZE_TEXT_MAX];

	if (progress.targets_left > 0 && shown_ms &&
	    clock_ms() - shown_ms < (is_terminal ? TERMINAL_EVERY_MS : LINE_EVERY_MS))
		return;
	shown_ms = clock_ms();
	fprintf(stderr, "%s%u of %u targets done, %s left to copy%s", is_terminal ? "\r\033[K" : "",
		survey->store->used_count - progress.targets_left, survey->store->used_count,
		size_format(progress.bytes_left, left),
		is_terminal && progress.targets_left > 0 ? "" : "\n");
}

static int await_moves(struct survey *survey, const struct wishes *wishes)
{
	for (uint64_t untroubled_ms = clock_ms();; usleep(RUNNING_LOOK_EVERY_US)) {
		int error = survey_take(survey, SURVEY_TIMEOUT_MS);

		if (error == SURVEY_OUTGROWN)
			error = running_reopen(survey);
		if (!error && survey->up_count == 0 && !running_has_daemons(survey))
			return failure(-EHOSTDOWN,
				       "%s has gone down; run this again after 'weft up'",
				       survey->store->path);
		if (!error)
			error = moving_begin(survey, wishes);
		if (!error)
			error = running_check_all_up(survey);
		if (error == -ENOSPC || (error && clock_ms() - untroubled_ms > TROUBLE_MS))
			return error;
		if (error)
			continue;
		untroubled_ms = clock_ms();

		struct progress progress = measure(survey);

		show(survey, progress);
		if (progress.targets_left == 0)
			return 0;
	}
}

int moving_run(struct survey *survey, const struct wishes *wishes,
	       int (*begin)(void *context, struct survey *survey), void *context)
{
	struct turn turn = {0};
	int result = turn_take_to_start(&turn, survey->store);

	if (result == 0)
		result = running_reopen(survey);
	if (result == 0)
		result = running_check_shared(survey);
	if (result == 0)
		result = running_await_all_up(survey, RUNNING_TAKE_OVER_MS);
	if (result == 0)
		result = begin(context, survey);
	turn_end(&turn);
	return result > 0 ? await_moves(survey, wishes) : result;
}
