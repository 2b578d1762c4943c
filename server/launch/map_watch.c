/* A round lists the versions, and reads the maps that have changed. Nothing is decided from a map
 * unless the round's listing has shown it to be the latest. */
#include "server/launch/map_watch.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/process/process.h"
#include "common/register/register.h"
#include "server/launch/copy_folder.h"
#include "server/launch/daemon_log.h"
#include "server/launch/map_records.h"
#include "server/launch/volunteer.h"

#include <poll.h>
#include <sys/eventfd.h>

#define ROUND_MS 500
#define DELETING_MS 400 /* of a round */
#define STOP_TIMEOUT_US 200000

/* An id that the map has yet to give out means that the register has gone back in time. */
static bool is_removed(const struct map *map, uint32_t id)
{
	return map->version != 0 && id < map->next_id && !map_find(map, id);
}

static bool list_versions(struct map_watch *watch, uint64_t versions[TARGETS_MAX])
{
	const struct store *store = watch->copies->store;
	int error = register_list(store, versions);

	if (error && !watch->is_register_away)
		daemon_log_host(store, "the register is away: %s", failure_text(error));
	if (!error && watch->is_register_away)
		daemon_log_host(store, "the register is back");
	watch->is_register_away = error;
	return !error;
}

static int refresh(struct host_copies *copies, uint32_t target, uint64_t version, bool rechecks)
{
	struct map *map = &copies->targets[target].map;
	bool has_changed = map->version != version || version == 0;

	if (has_changed) {
		*map = (struct map){0};
		if (version == 0)
			return failure(-ENOENT, "its map is missing from the register");

		int error = register_read(copies->store, target, map);

		if (error)
			return error;
	}
	return has_changed || rechecks ? map_records_update(copies->store, target, map) : 0;
}

/* A swap of this host's may bring another's change too, so the records follow that as well. */
static int tend(struct host_copies *copies, uint32_t target)
{
	const struct map *map = &copies->targets[target].map;
	uint64_t version = map->version;

	if (version == 0 || !copies->targets[target].is_tended || copies->is_leaving)
		return 0;

	int error = volunteer_consider(copies, target);

	if (!error)
		error = host_copies_take_own(copies, target);
	if (!error && map->version != version)
		error = map_records_update(copies->store, target, map);
	return error;
}

/* In a directory that hosts do share, a slow one may write an old address over a new one. So each
 * round also checks one target's records again. */
static void follow_maps(struct map_watch *watch, const uint64_t versions[TARGETS_MAX])
{
	struct host_copies *copies = watch->copies;
	uint32_t count = copies->target_count, first = watch->next_rechecked++ % count;

	volunteer_begin_round(copies);
	for (uint32_t i = 0; i < count && !watch->is_over; i++) {
		uint32_t target = (first + i) % count;
		int read_error = refresh(copies, target, versions[target], i == 0);

		if (read_error)
			host_copies_log_error(copies, target, read_error);

		int error = tend(copies, target);

		if (error || !read_error)
			host_copies_log_error(copies, target, error);
	}
}

/* Copies that were removed while this host was away become held ones that have ended. */
static void sweep(struct host_copies *copies)
{
	struct copy_listing listing = {copies->store};
	uint32_t target, id;

	while (copy_folders_next(&listing, &target, &id)) {
		if (!copies->targets[target].is_tended ||
		    !is_removed(&copies->targets[target].map, id) ||
		    host_copies_find(copies, target, id) ||
		    copy_folder_is_served(copies->store, target, id))
			continue;

		struct held_copy *held = host_copies_add(copies, target, id);

		if (held) {
			held->is_dismissed = true;
			held->stage = HELD_ENDED;
		}
	}
}

/* Returns false if there is more to do. */
static bool delete_copy(const struct store *store, const struct held_copy *held,
			uint64_t deadline_ms)
{
	int error = clock_ms() < deadline_ms
			    ? copy_folder_delete(store, held->target, held->id, deadline_ms)
			    : -EINPROGRESS;

	if (error == -EINPROGRESS || error == -EBUSY)
		return false;
	daemon_log_host(store, "copy %u of target %u is no longer in its map; %s", held->id,
			held->target, error ? failure_text(error) : "deleted it");
	return true;
}

/* One that the map gives to another host is let go, but not deleted. */
static void review(struct host_copies *copies, struct held_copy *held, uint64_t deadline_ms)
{
	const struct map *map = &copies->targets[held->target].map;
	const struct map_copy *copy = map_find(map, held->id);

	if (is_removed(map, held->id) || (copy && !host_copies_is_here(copies, copy)))
		held->is_dismissed = true;
	if (held->stage != HELD_ENDED || !held->is_dismissed || map->version == 0)
		return;
	if (!is_removed(map, held->id) || delete_copy(copies->store, held, deadline_ms))
		held->stage = HELD_FREE;
}

static void run_round(struct map_watch *watch)
{
	struct host_copies *copies = watch->copies;
	uint64_t versions[TARGETS_MAX];
	bool is_listed = list_versions(watch, versions);

	for (uint32_t i = 0; i < copies->held_count; i++)
		volunteer_note_failures(&copies->held[i], !is_listed);
	if (!is_listed)
		return;
	while (!copies->is_leaving && copies->target_count < TARGETS_MAX &&
	       versions[copies->target_count])
		host_copies_tend_more(copies, copies->target_count + 1);
	follow_maps(watch, versions);
	if (!watch->has_swept)
		sweep(copies);
	watch->has_swept = true;

	uint64_t deadline_ms = clock_ms() + DELETING_MS;

	for (uint32_t i = 0; i < copies->held_count && !watch->is_over; i++)
		if (copies->held[i].stage != HELD_FREE)
			review(copies, &copies->held[i], deadline_ms);
}

static void *run(void *argument)
{
	struct map_watch *watch = argument;
	eventfd_t ignored;

	while (!watch->is_over) {
		uint64_t began_ms = clock_ms();

		watch->rounds_begun++;
		run_round(watch);
		host_report_update(&watch->report, watch->copies);
		watch->rounds_ended++;
		eventfd_write(watch->news, 1);
		poll(&(struct pollfd){watch->hurry, POLLIN}, 1,
		     ROUND_MS - (int)MIN(clock_ms() - began_ms, DELETING_MS));
		eventfd_read(watch->hurry, &ignored);
	}
	return NULL;
}

int map_watch_start(struct map_watch *watch, struct host_copies *copies)
{
	watch->copies = copies;
	watch->news = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	watch->hurry = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (watch->news < 0 || watch->hurry < 0)
		return failure(-errno, "cannot watch the maps: %m");
	return thread_start(&watch->thread, run, watch);
}

uint32_t map_watch_hurry(struct map_watch *watch)
{
	uint32_t round = watch->rounds_begun + 1;

	eventfd_write(watch->hurry, 1);
	return round;
}

bool map_watch_stop(struct map_watch *watch)
{
	struct timespec deadline = clock_deadline(CLOCK_REALTIME, STOP_TIMEOUT_US);

	watch->is_over = true;
	map_watch_hurry(watch);
	return pthread_timedjoin_np(watch->thread, NULL, &deadline) == 0;
}
