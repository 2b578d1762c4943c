/* The steps, and what a crash after each leaves:
 *
 *   1. Each target gets a map, with its folder as the first copy.  Nothing reads them.
 *   2. The settings say that there are maps.                       The next start goes by them.
 *   3. Each daemon stops, and its rank starts it again by its map. Some are left for next time. */
#include "tools/resize/conversion.h"

#include "common/base/failure.h"
#include "common/register/register.h"
#include "common/store/generation.h"
#include "common/store/settings.h"
#include "common/store/settings_file.h"
#include "tools/resize/running.h"

#define RESTART_TIMEOUT_MS 120000

static int write_map(const struct survey *survey, uint32_t target)
{
	struct map old = {0}, map = {.run = RUN_UNKNOWN,
				     .wanted_copies = 1,
				     .next_id = FIRST_COPY,
				     .shares_hosts = running_count_hosts(survey) == 1};
	struct map_copy *copy = map_add(&map, &survey->answers[target].address);
	int error = generation_read(survey->store, target, &map.generation);

	if (!error || error == -ENOENT)
		error = register_read(survey->store, target, &old);
	if (error && error != -ENOENT)
		return error;
	copy->state = COPY_CURRENT;
	copy->mark = MARK_FIRST;
	map.primary = copy->id;
	map.version = old.version + 1;
	return register_swap(survey->store, target, &map, &old);
}

static int give_maps(struct survey *survey)
{
	struct store mapped = *survey->store;
	int error = 0;

	mapped.has_maps = true;
	for (uint32_t target = 0; !error && target < survey->store->target_count; target++)
		error = write_map(survey, target);
	if (!error)
		error = settings_file_change(
			survey->store, (const char *const[]){"copies", "1", "required_features",
							     settings_features(&mapped), NULL});
	return error ? error : running_reopen(survey);
}

static uint32_t count_unconverted(const struct survey *survey)
{
	uint32_t count = 0;

	for (uint32_t target = 0; target < survey->store->target_count; target++)
		count += !survey->answers[target].error &&
			 survey->answers[target].status.copy_count == 0;
	return count;
}

static int stop_old_daemons(const struct survey *survey)
{
	struct weft *client;
	int error = weft_connect(survey->store->path, NULL, &client);

	if (error)
		return error;
	admin_stop_unmapped(client, RESTART_TIMEOUT_MS);
	weft_disconnect(client);
	return 0;
}

static int await_new_daemons(struct survey *survey)
{
	int error = running_await_all_up(survey, RESTART_TIMEOUT_MS);

	if (!error && count_unconverted(survey) > 0)
		return failure(-EAGAIN, "a daemon did not stop to be restarted; run this again");
	return error;
}

int conversion_run(struct survey *survey)
{
	int error = survey->store->has_maps ? 0 : give_maps(survey);

	if (error || count_unconverted(survey) == 0)
		return error;
	error = stop_old_daemons(survey);
	return error ? error : await_new_daemons(survey);
}
