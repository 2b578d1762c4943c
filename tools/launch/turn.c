/* A lock does not say who holds it, so the holder also enters the store's process list. */
#include "tools/launch/turn.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/command_line.h"
#include "tools/launch/unfinished.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_NAME "run/turn"
#define IF_HOST_DIED "if its host has died, remove %s/" LOCK_NAME
#define LOOK_EVERY_US 20000
#define SILENT_WAIT_MS 10000
#define INTERRUPT_TIMEOUT_MS 8000 /* longer than a start takes to end its launchers */
#define KILL_TIMEOUT_MS 1000

/* NFS shares a lock only on a file that is open for writing. In a store that cannot be written,
 * the folder serves this host. */
static int open_lock(const struct store *store)
{
	char path[PATH_MAX];
	int fd = -1;

	if (path_format(path, "%s/run", store->path) == 0)
		mkdir(path, 0755);
	if (path_format(path, "%s/" LOCK_NAME, store->path) == 0)
		fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	return fd >= 0 ? fd : open(store->path, O_RDONLY | O_CLOEXEC);
}

/* Returns -EAGAIN if another has the turn. Where there are no locks, it is always everyone's. */
static int try_to_take(struct turn *turn, const struct store *store, enum role role)
{
	if (!store_exists(store->path))
		return failure(-ENOENT, "%s was removed while this command waited for it",
			       store->path);
	int lock = open_lock(store);
	if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		close(lock);
		return -EAGAIN;
	}
	*turn = (struct turn){store, role, lock};
	process_list_add(store, role, getpid());
	return 0;
}

static void say_once_if_long(const struct store *store, uint64_t began_ms)
{
	static bool is_said;

	if (is_said || clock_ms() - began_ms < SILENT_WAIT_MS)
		return;
	command_say("waiting for another command that starts, checks or stops the "
		    "store; " IF_HOST_DIED,
		    store->path);
	is_said = true;
}

int turn_take_to_start(struct turn *turn, const struct store *store)
{
	uint64_t began_ms = clock_ms();
	int error;

	while ((error = try_to_take(turn, store, ROLE_STARTER)) == -EAGAIN) {
		say_once_if_long(store, began_ms);
		if (usleep(LOOK_EVERY_US) != 0)
			return failure(-ECANCELED, "interrupted");
	}
	return error;
}

/* The time does not run while the store is being stopped, which has its own limits. */
static int take_within(struct turn *turn, const struct store *store, uint32_t timeout_ms)
{
	uint64_t began_ms = clock_ms(), deadline_ms = began_ms + timeout_ms;
	int error;

	while ((error = try_to_take(turn, store, ROLE_STOPPER)) == -EAGAIN &&
	       clock_ms() < deadline_ms) {
		if (process_list_signal(store, ROLE_STARTER, SIGCONT) == 0 &&
		    (process_list_signal(store, ROLE_STOPPER, SIGCONT) > 0 ||
		     process_list_find_other_host(store, ROLE_STOPPER, NULL))) {
			deadline_ms = clock_ms() + timeout_ms;
			say_once_if_long(store, began_ms);
		}
		usleep(LOOK_EVERY_US);
	}
	return error;
}

/* No signal reaches a command on another host, but it gives up when its ranks do. */
static int take_by_force(struct turn *turn, const struct store *store)
{
	char host[ADDRESS_HOST_MAX] = "this host";

	command_say(
		"interrupting a 'weft up' or fsck.weft that has not finished in time (see --wait)");
	if (process_list_signal(store, ROLE_STARTER, SIGINT) == 0)
		unfinished_call_off_start(store, 0);
	int error = take_within(turn, store, INTERRUPT_TIMEOUT_MS);
	if (error == -EAGAIN && process_list_signal(store, ROLE_STARTER, SIGKILL) > 0)
		error = take_within(turn, store, KILL_TIMEOUT_MS);
	if (error != -EAGAIN)
		return error;
	process_list_find_other_host(store, ROLE_STARTER, host);
	return failure(-EBUSY,
		       "nothing was stopped, since a command on %s is still starting or checking "
		       "the store; end it, or " IF_HOST_DIED,
		       host, store->path);
}

int turn_take_to_stop(struct turn *turn, const struct store *store, uint32_t patience_ms)
{
	int error = take_within(turn, store, patience_ms);

	if (error == -EAGAIN)
		error = take_by_force(turn, store);
	if (error)
		return error;
	unfinished_call_off_start(store, patience_ms);
	unfinished_forget_start(store);
	unfinished_forget_check(store);
	return 0;
}

void turn_end(struct turn *turn)
{
	if (!turn->store)
		return;
	process_list_leave(turn->store, turn->role);
	if (turn->lock >= 0)
		close(turn->lock);
	*turn = (struct turn){0};
}
