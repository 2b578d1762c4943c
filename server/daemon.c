/* Formats a target, and starts and ends the daemon that serves it. */
#include "server/daemon.h"

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/net/auth.h"
#include "common/process/service.h"
#include "server/changes/coordinator.h"
#include "server/changes/participant.h"
#include "server/connections.h"
#include "server/control.h"
#include "server/copies/copies.h"
#include "server/db/db.h"
#include "server/db/folder.h"
#include "server/db/replacement.h"
#include "server/db/space.h"
#include "server/db/state.h"
#include "server/loop/loop.h"
#include "server/metadata/cache_leases.h"
#include "server/metadata/inodes.h"
#include "server/metadata/opens.h"
#include "server/metadata/reaper.h"
#include "server/metadata/reopening.h"
#include "server/metadata/reservations.h"
#include "server/metadata/room.h"
#include "server/net/growth.h"
#include "server/net/peers.h"
#include "server/objects/census.h"
#include "server/objects/disk_faults.h"
#include "server/objects/files.h"
#include "server/objects/sealer.h"
#include "server/relay.h"
#include "server/sessions/results.h"
#include "server/sessions/sessions.h"

#include "server/runtime/descriptors.h"
#include <fcntl.h>
#include <unistd.h>

#define DISK_TICK_MS 2000
#define BALLAST_EVERY_TICKS 5
#define FOLLOW_EVERY_MS 250
#define RESULTS_EVERY_TICKS 3600

static const struct daemon_options *options;
static int signal_fd;

static int enter(const struct daemon_options *given)
{
	int error = auth_init();

	if (!error)
		error = descriptors_divide();
	if (error)
		return error;
	options = given;
	this_daemon = (struct this_daemon){
		.store = given->store,
		.target_count = given->store->target_count,
		/* By the time that anything is made here, this target is in use. */
		.used_count = MAX(given->store->used_count, given->target + 1),
		.target = given->target,
		.copy = given->copy,
		.path = given->path,
		.disk = given->disk,
		.folder_fd = open(given->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
		.run = random_id(),
		.started_ms = clock_ms(),
	};
	return this_daemon.folder_fd < 0 ? path_failure("open", given->path) : 0;
}

static void format_root(void)
{
	struct timestamp now = clock_timestamp();

	inode_put(&(struct inode){
		.number = INODE_ROOT,
		.mode = S_IFDIR | 0755,
		.links = 2,
		.uid = getuid(),
		.gid = getgid(),
		.flags = INODE_BORN,
		.accessed = now,
		.modified = now,
		.changed = now,
		.born = now,
		.parent = INODE_ROOT,
		.policy = store_policy(this_daemon.store),
	});
	totals.inodes++;
}

static int format(void)
{
	const struct map *map = &options->map;
	bool is_first = !this_daemon.copy || (map->run == 0 && map->primary == this_daemon.copy);
	uint32_t generation = map->generation;
	int error = this_daemon.copy ? 0 : replacement_prepare(&generation);

	if (!error)
		error = object_files_format();
	if (!error)
		error = db_open(true);
	if (error)
		return error;
	/* An interrupted run may have got this far. What it stored is never overwritten. */
	if (totals.next_counter == 0) {
		state_format(generation, is_first ? MARK_FIRST : MARK_NONE);
		if (is_first && inode_is_here(INODE_ROOT))
			format_root();
		db_commit();
	}
	db_close();
	return fsync(this_daemon.folder_fd) == 0 ? 0 : path_failure("sync", this_daemon.path);
}

int daemon_format(const struct daemon_options *given)
{
	int error = enter(given);

	if (error)
		return error;
	error = format();
	close(this_daemon.folder_fd);
	return error;
}

static bool has_session(uint64_t client)
{
	return session_find(client) != NULL;
}

static void do_periodic_work(void *unused)
{
	(void)unused;
	for (uint64_t tick = 0;; tick++) {
		if (tick % RESULTS_EVERY_TICKS == 0)
			results_expire(has_session);
		streams_cut_overdue();
		sessions_expire();
		cache_leases_expire();
		reservations_retire_leases();
		prepared_inquire();
		fiber_sleep_ms(sessions_tick_ms());
	}
}

static void tend_disk(void *unused)
{
	(void)unused;
	for (uint64_t tick = 0;; tick++) {
		if (tick % BALLAST_EVERY_TICKS == 0)
			space_restore_ballast();
		fiber_sleep_ms(DISK_TICK_MS);
		db_shrink();
	}
}

static void follow_growth(void *unused)
{
	(void)unused;
	for (;; fiber_sleep_ms(DISK_TICK_MS))
		growth_follow();
}

static void follow_moves(void *unused)
{
	(void)unused;
	for (;; fiber_sleep_ms(FOLLOW_EVERY_MS))
		peers_follow_moves();
}

static void drop_session(struct session *session)
{
	reservations_drop_session(session);
	opens_drop_session(session);
}

static void begin_serving(uint32_t generation, bool takes_over)
{
	struct lost_numbers lost = state_begin_serving(generation);

	this_daemon.serving_ms = clock_ms();
	if (lost.count > 0)
		reaper_adopt_lost(lost.first, lost.count);
	if (lost.is_after_cut) {
		reservations_give_up();
		reopening_forget();
		sessions_keep_none();
	}
	db_commit();
	db_sync();
	crash_point("recover-started");
	this_daemon.serving_ms = clock_ms();
	sessions_start((struct session_hooks){connections_cut, drop_session});
	reopening_run();
	holders_start();
	prepared_resume();
	changes_resume();
	reaper_start();
	room_start();
	fiber_spawn(do_periodic_work, NULL);
	relay_start(options->resumes_stage_out || takes_over);
	this_daemon.takes_clients = true;
	log_line("serving %s", this_daemon.path);
}

static int start(void)
{
	int error = state_start(options->rank_token);

	if (error)
		return error;
	if (faccessat(this_daemon.folder_fd, OBJECTS_FOLDER, W_OK, 0) != 0)
		return path_failure("use the objects of", this_daemon.path);
	if (this_daemon.copy) {
		db_commit();
		db_sync_own();
		copies_start(&options->map, begin_serving);
		disk_faults_watch();
		fiber_spawn(follow_moves, NULL);
	} else {
		begin_serving(0, false);
	}
	sealer_start();
	census_start();
	fiber_spawn(tend_disk, NULL);
	fiber_spawn(follow_growth, NULL);
	connections_listen(options->listener);
	return 0;
}

static int serve(void)
{
	space_keep_for_database();

	int error = db_open(false);
	if (!error)
		error = start();
	if (error)
		return error;
	error = control_await_stop(signal_fd, connections_close);
	db_settle();
	if (this_daemon.copy)
		state_store_position();
	db_close();
	if (!error)
		log_line("stopped");
	return !error && this_daemon.awaits_map ? DAEMON_AWAITS_MAP : error;
}

int daemon_serve(const struct daemon_options *given)
{
	signal_fd = service_prepare();

	int error = signal_fd < 0 ? signal_fd : enter(given);
	return error ? error : loop_run(serve);
}
