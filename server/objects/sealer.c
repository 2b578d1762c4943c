/* The sealer's rounds. Its first one recovers whatever a crash left unsealed. */
#include "server/objects/sealer.h"

#include "common/base/clock.h"
#include "server/loop/workers.h"
#include "server/objects/disk_faults.h"
#include "server/objects/seal.h"
#include "server/objects/write_back.h"

#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#define IDLE_MS 3000
#define ROUND_DELAY_MS 2000
#define HURRIED_MS 100         /* in place of both */
#define SYNCS_PER_ROUND_MAX 16 /* past this, one sync of the whole file system is cheaper */

static struct gate one_round;
static bool is_hurried;
static struct condition hurry_began;

static bool is_idle(const struct object *object, uint64_t since_us)
{
	const struct object_record *record = &object->record;

	return record->unsealed && record->run == this_daemon.run && record->changed_us <= since_us;
}

/* Whether an object is ready to be sealed; if it will be later, it stays in the backlog. */
static bool select_object(uint64_t inode, uint64_t idle_since_us)
{
	struct object *object = object_get(inode);

	object->queued = false;
	object_lock(object);
	if (object_needs_recovery(object) && object_open(object) != 0)
		log_line("cannot recover object %016" PRIx64, inode);

	bool selected = is_idle(object, idle_since_us);

	if (selected)
		write_back_note_end(object, false);
	if (object->record.unsealed && !selected)
		object_queue_for_sealing(object);
	object_unlock(object);
	object_put(object);
	return selected;
}

static int call_syncfs(void *unused)
{
	(void)unused;
	return syncfs(this_daemon.folder_fd) == 0 ? 0 : -errno;
}

static int sync_file_system(void)
{
	int error = worker_run(call_syncfs, NULL);

	if (error) {
		log_line("cannot sync the disk of %s: %s", this_daemon.path, strerror(-error));
		disk_faults_note_failed_sync(error);
		backlog_rescan(&unsealed_objects);
	}
	return error;
}

/* Before Linux 5.8 syncfs() succeeds even if data could not be written. A file's own sync then says
 * so, and has little left to do. */
static bool syncfs_reports_errors(void)
{
	struct utsname kernel;

	return uname(&kernel) == 0 && strverscmp(kernel.release, "5.8") >= 0;
}

static int seal_object(uint64_t inode, bool synced, uint64_t idle_since_us)
{
	struct object *object = object_get(inode);
	int error = synced ? 0 : object_sync(object);

	object_lock(object);
	if (synced && is_idle(object, idle_since_us))
		object_seal(object);
	if (object->record.unsealed)
		object_queue_for_sealing(object);
	object_unlock(object);
	object_put(object);
	return error;
}

static int seal_round(uint64_t idle_since_us)
{
	static uint64_t inodes[BACKLOG_CAPACITY];
	size_t taken = backlog_take(&unsealed_objects, inodes, ARRAY_LENGTH(inodes)), count = 0;
	int error = 0;

	for (size_t i = 0; i < taken; i++) {
		if (select_object(inodes[i], idle_since_us))
			inodes[count++] = inodes[i];
		fiber_pace();
	}
	if (count > SYNCS_PER_ROUND_MAX)
		error = sync_file_system();
	if (error)
		return error;

	bool synced = count > SYNCS_PER_ROUND_MAX && syncfs_reports_errors();

	for (size_t i = 0; i < count; i++) {
		int result = seal_object(inodes[i], synced, idle_since_us);

		error = error ? error : result;
		fiber_pace();
	}
	if (count > 0)
		db_sync_own();
	return error;
}

static void seal_in_background(void *unused)
{
	(void)unused;
	for (;;) {
		uint64_t now_us = clock_us();

		gate_enter(&one_round, 1);
		/* Failures are logged and retried. */
		seal_round(now_us - MIN(now_us, (is_hurried ? HURRIED_MS : IDLE_MS) * 1000));
		gate_leave(&one_round);
		backlog_wait(&unsealed_objects);
		condition_wait(&hurry_began, (is_hurried ? HURRIED_MS : ROUND_DELAY_MS) * 1000);
	}
}

void sealer_start(void)
{
	fiber_spawn(seal_in_background, NULL);
}

int sealer_sync_all(void)
{
	int error = totals.unsealed_objects > 0 ? sync_file_system() : 0;

	db_sync_own();
	return error;
}

/* The sync is for the objects that are still being written, which no round takes. */
void sealer_hurry(void)
{
	is_hurried = true;
	condition_broadcast(&hurry_began);
	sealer_sync_all();
}

int sealer_seal_all(void)
{
	int error = 0;

	gate_enter(&one_round, 1);
	for (unsigned fruitless = 0; totals.unsealed_objects > 0 && !error;) {
		uint64_t before = totals.unsealed_objects;

		backlog_rescan(&unsealed_objects);
		error = seal_round(UINT64_MAX);
		/* A scan under way may have had nothing left, but then the next is whole. */
		fruitless = totals.unsealed_objects < before ? 0 : fruitless + 1;
		if (!error && fruitless == 2)
			error = -EIO;
	}
	gate_leave(&one_round);
	return error;
}
