/* A sync may rightly take any time, so a hung disk is told from a busy one by a small read. */
#include "server/objects/disk_faults.h"

#include "server/db/folder.h"
#include "server/db/state.h"
#include "server/loop/fiber.h"
#include "server/runtime/this_daemon.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#define TRIED_FILE METADATA_FOLDER "/CURRENT" /* RocksDB's, which is always there and synced */
#define TRY_EVERY_SECONDS 3
#define WATCH_EVERY_MS 500
#define HUNG_AFTER_MS 15000
#define LATELY_MS 600000

static bool has_begun_cut;
static _Atomic bool is_trying;
static _Atomic int last_error;

static bool is_primary_with_successor(void)
{
	return this_daemon.serving_ms && this_daemon.current_copies > 1;
}

static bool may_exit(void)
{
	return !this_daemon.serving_ms || is_primary_with_successor();
}

/* ENOENT comes here only if one of the copy's folders has been deleted. */
static bool is_fault_of_disk(int error)
{
	return error == -EIO || error == -EROFS || error == -EUCLEAN || error == -EBADMSG ||
	       error == -ENOENT;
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

/* If it has just made way and serves again, the others were no better: they may share its disk. */
static bool is_back_as_primary(void)
{
	return this_daemon.serving_ms && has_begun_cut && uptime_ms() < LATELY_MS;
}

/* The other copies have the writes. This one's next daemon must not vouch for them, and doubts
 * every object that was unsealed. One that has begun in that state stays: there may be no other. */
void disk_faults_note_failed_sync(int error)
{
	if (!may_exit() || is_back_as_primary()) {
		state_change_verifier();
	} else if (state_fitness() != FITNESS_CUT) {
		state_note_lost_writes();
		make_way(strerror(-error));
	}
}

static int read_from_disk(void)
{
	int fd = openat(this_daemon.folder_fd, TRIED_FILE, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	(void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);

	int error = read(fd, &(char){0}, 1) < 0 ? -errno : 0;

	close(fd);
	return error;
}

/* On a thread of its own, since long syncs may occupy every worker. */
static void *keep_trying(void *unused)
{
	for (;; sleep(TRY_EVERY_SECONDS)) {
		is_trying = true;
		last_error = read_from_disk();
		is_trying = false;
	}
	return unused;
}

/* It counts rounds and not time, since the daemon itself may have been stopped. */
static void keep_watching(void *unused)
{
	(void)unused;
	for (unsigned waited_ms = 0;; fiber_sleep_ms(WATCH_EVERY_MS)) {
		int error = last_error;

		waited_ms = is_trying ? waited_ms + WATCH_EVERY_MS : 0;
		if (is_fault_of_disk(error) && may_exit())
			make_way(strerror(-error));
		if (waited_ms > HUNG_AFTER_MS && may_exit())
			make_way("it does not answer");
	}
}

void disk_faults_watch(void)
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, keep_trying, NULL);

	if (error)
		die("cannot start a thread: %s", strerror(error));
	pthread_detach(thread);
	has_begun_cut = state_fitness() == FITNESS_CUT;
	fiber_spawn(keep_watching, NULL);
}
