/* A sync may rightly take any time, so a hung disk is told from a busy one by a small read. */
#include "server/objects/disk_faults.h"

#include "server/db/folder.h"
#include "server/db/state.h"
#include "server/loop/fiber.h"
#include "server/loop/workers.h"
#include "server/runtime/this_daemon.h"

#include <fcntl.h>
#include <unistd.h>

#define TRIED_FILE METADATA_FOLDER "/CURRENT" /* RocksDB's, which is always there and synced */
#define TRY_EVERY_MS 3000
#define HUNG_AFTER_MS 15000

static bool is_trying;

static bool is_primary_with_successor(void)
{
	return this_daemon.serving_ms && this_daemon.current_copies > 1;
}

static bool may_exit(void)
{
	return !this_daemon.serving_ms || is_primary_with_successor();
}

static bool is_fault_of_disk(int error)
{
	return error == -EIO || error == -EROFS || error == -EUCLEAN || error == -EBADMSG;
}

static _Noreturn void make_way(const char *fault)
{
	die("the disk of %s has failed (%s), so this copy makes way for another", this_daemon.path,
	    fault);
}

int disk_faults_check(int error)
{
	if (is_fault_of_disk(error) && is_primary_with_successor())
		make_way(strerror(-error));
	return error;
}

/* The other copies have the writes. But this one's next daemon must not vouch for them. */
void disk_faults_note_failed_sync(int error)
{
	if (!may_exit()) {
		state_change_verifier();
		return;
	}
	state_note_lost_writes();
	if (is_primary_with_successor())
		make_way(strerror(-error));
}

static int read_from_disk(void *unused)
{
	int fd = openat(this_daemon.folder_fd, TRIED_FILE, O_RDONLY | O_CLOEXEC);

	(void)unused;
	if (fd < 0)
		return -errno;
	(void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);

	int error = read(fd, &(char){0}, 1) < 0 ? -errno : 0;

	close(fd);
	return error;
}

static void try_disk(void *unused)
{
	int error = worker_run(read_from_disk, unused);

	if (is_fault_of_disk(error) && may_exit())
		make_way(strerror(-error));
	is_trying = false;
}

/* It counts rounds and not time, since the daemon itself may have been stopped. */
static void keep_trying(void *unused)
{
	for (unsigned waited_ms = 0;; fiber_sleep_ms(TRY_EVERY_MS)) {
		waited_ms = is_trying ? waited_ms + TRY_EVERY_MS : 0;
		if (waited_ms >= HUNG_AFTER_MS && may_exit())
			make_way("it does not answer");
		if (!is_trying)
			fiber_spawn(try_disk, unused);
		is_trying = true;
	}
}

void disk_faults_watch(void)
{
	fiber_spawn(keep_trying, NULL);
}
