/* Carries out the rules' actions, and tells clients where the primary is. */
#include "server/copies/copies.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/register/register.h"
#include "server/copies/following.h"
#include "server/copies/leading.h"
#include "server/copies/pings.h"
#include "server/copies/reach.h"
#include "server/copies/role.h"
#include "server/loop/workers.h"
#include "server/runtime/this_daemon.h"
#include "server/shipping/feeds.h"

#include <inttypes.h>
#include <stdio.h>

#define TICK_MS 100
#define REGISTER_RETRY_MS 250
#define ANNOUNCE_EVERY_MS 2000
#define STOP_WITHIN_MS 2000

static void (*serve_target)(uint32_t generation, bool takes_over);
static bool is_stopping;

/* ---- Telling where the primary is ---- */

static int write_address(void *argument)
{
	const struct address *address = argument;
	const struct store *store = this_daemon.store;
	char host[ADDRESS_HOST_MAX];
	struct address stored;
	int error = 0;

	if (store_read_address(store, this_daemon.target, &stored) != 0 ||
	    !address_equals(&stored, address) || strcmp(stored.host, address->host) != 0)
		error = store_write_address(store, this_daemon.target, address);
	if (!error && store_read_formatted(store, this_daemon.target, host) == -ENOENT)
		error = store_write_formatted(store, this_daemon.target, address->host);
	return error;
}

/* A predecessor that was paused may yet write its own address there. */
static void keep_announcing(void)
{
	for (int last_error = 0; feeds_confirm(BASIS_NOTHING, 0, NULL) == 0;
	     fiber_sleep_ms(ANNOUNCE_EVERY_MS)) {
		struct address address = map_find(&role_rules()->map, this_daemon.copy)->address;
		int error = worker_run(write_address, &address);

		if (error && !last_error)
			log_line("cannot write this daemon's address in %s: %s",
				 this_daemon.store->path, strerror(-error));
		last_error = error;
	}
}

static void take_over(void *unused)
{
	bool has_followed = following_end();

	(void)unused;
	if (is_stopping)
		return;
	log_line("becoming the primary, in epoch %" PRIu64, role_rules()->map.epoch);
	leading_start();
	serve_target(role_rules()->map.generation, has_followed);
	role_note_event();
	keep_announcing();
}

/* ---- The register ---- */

struct errand {
	enum action action;
	struct map given, latest;
	enum reach reach;
	char trouble[KIB];
};

static int run_errand(void *argument)
{
	struct errand *errand = argument;
	int result = errand->action == ACTION_LOOK ? reach_find(&errand->given) : 0;

	errand->reach = MAX(result, 0);
	if (errand->action == ACTION_SWAP)
		result = register_swap(this_daemon.store, this_daemon.target, &errand->given,
				       &errand->latest);
	else if (result >= 0)
		result = register_read(this_daemon.store, this_daemon.target, &errand->latest);
	snprintf(errand->trouble, sizeof(errand->trouble), "%s", failure_text(result));
	return result;
}

static void log_changes(const struct map *before, const struct map *map)
{
	static const char *const states[] = {"behind", "current", "lost"};

	for (const struct map_copy *copy = map->copies; copy < map->copies + map->count; copy++) {
		const struct map_copy *earlier = map_find(before, copy->id);

		if (earlier ? earlier->state != copy->state : copy->state == COPY_CURRENT)
			log_line("copy %u on %s is %s", copy->id, copy->address.host,
				 states[copy->state]);
	}
}

static void take_map(const struct map *map)
{
	struct rules *rules = role_rules();
	struct map before = rules->map;
	bool was_primary = rules->is_primary;

	rules_take_map(rules, map, clock_ms());
	if (rules->is_deposed && !is_stopping)
		die("%s", map_find(map, rules->id) ? "another copy is the primary now"
						   : "this copy is no longer needed");
	if (rules->map.version == before.version)
		return;
	log_changes(&before, map);
	this_daemon.current_copies = map_count(&rules->map, COPY_CURRENT);
	this_daemon.standbys = map_standbys(&rules->map);
	pings_follow_map();
	if (rules->is_primary && !was_primary)
		fiber_spawn(take_over, NULL);
}

static void carry_out(enum action action)
{
	static bool is_register_away;
	const struct rules *rules = role_rules();
	struct errand errand = {action, action == ACTION_SWAP ? rules->proposal : rules->map};
	uint64_t version = rules->map.version;
	int error = worker_run(run_errand, &errand);

	if (error && !is_register_away)
		log_line("the register is away: %s", errand.trouble);
	if (!error && is_register_away)
		log_line("the register is back");
	is_register_away = error != 0;
	if (error)
		rules_take_register_failure(role_rules());
	else if (action == ACTION_LOOK)
		rules_take_reach(role_rules(), errand.reach, clock_ms());
	if (!error)
		take_map(&errand.latest);
	leading_follow_rules();
	role_note_event();
	/* NFS may show a new version late. */
	if (error || (rules->map.version == version && rules->known_version > version))
		fiber_sleep_ms(REGISTER_RETRY_MS);
}

static void keep_acting(void *unused)
{
	(void)unused;
	while (!is_stopping) {
		enum action action = rules_next_action(role_rules(), clock_ms());

		leading_follow_rules();
		if (action == ACTION_NONE)
			role_await_event(TICK_MS);
		else
			carry_out(action);
	}
}

/* ---- Time ---- */

static void say_whom_it_waits_for(void)
{
	static uint64_t said_version;
	const struct rules *rules = role_rules();
	const struct map *map = &rules->map;
	bool could_serve = map_find(map, rules->id)->state == COPY_CURRENT &&
			   rules_news(rules).fitness != FITNESS_NONE;

	if (could_serve || said_version == map->version ||
	    clock_ms() - rules->granted_ms < SILENCE_MS)
		return;
	said_version = map->version;
	for (const struct map_copy *copy = map->copies; copy < map->copies + map->count; copy++)
		if (copy->state == COPY_CURRENT && copy->id != rules->id)
			log_line("this copy is out of date; waiting for the one on %s",
				 copy->address.host);
}

/* The register may keep the other fiber waiting. */
static void keep_ticking(void *unused)
{
	(void)unused;
	for (;; fiber_sleep_ms(TICK_MS)) {
		streams_cut_overdue();
		if (is_stopping)
			continue;
		rules_tick(role_rules(), clock_ms());
		leading_follow_rules();
		say_whom_it_waits_for();
	}
}

void copies_start(const struct map *map, void (*serve)(uint32_t generation, bool takes_over))
{
	struct rules *rules = role_rules();

	serve_target = serve;
	rules->id = this_daemon.copy;
	rules->run = this_daemon.run;
	rules->rebuild_after_ms = this_daemon.store->rebuild_after_seconds * 1000ULL;
	rules_start(rules, map, clock_ms());
	pings_follow_map();
	fiber_spawn(keep_ticking, NULL);
	fiber_spawn(keep_acting, NULL);
}

/* ---- Stopping ---- */

static void give_up_soon(void *unused)
{
	(void)unused;
	fiber_sleep_ms(STOP_WITHIN_MS);
	feeds_end_all();
}

void copies_begin_stop(void)
{
	is_stopping = true;
	if (this_daemon.copy)
		fiber_spawn(give_up_soon, NULL);
}

void copies_finish_stop(bool stops_others)
{
	if (!this_daemon.copy)
		return;

	struct held_feeds held = feeds_hold_all();

	for (uint32_t i = 0; i < held.count; i++)
		feed_drain(held.feeds[i]);
	feeds_release_all(&held);
	feeds_end_all();
	if (stops_others)
		pings_stop_others();
}
