/* Counts all files' locks, and wakes only the waiters who can have theirs. */
#include "server/metadata/file_locks.h"

#include "server/loop/fiber.h"
#include "server/runtime/this_daemon.h"

#define DAEMON_LOCKS_MAX MIB
#define WOKEN_REMEMBERED 64

struct lock_waiter {
	const struct lock *wanted;
	struct condition woken;
	bool is_listed;
	struct lock_waiter *prev, *next;
};

static size_t lock_count;

static void wake(struct file_locks *locks, struct lock_waiter *waiter)
{
	DL_DELETE(locks->waiters, waiter);
	waiter->is_listed = false;
	condition_broadcast(&waiter->woken);
}

/* One that an earlier waiter is about to beat sleeps on, or each unlock would cost a round trip for
 * every waiter. If the earlier one never takes its lock, the other's time-out ends the wait. */
static void wake_those_who_can_lock(struct file_locks *locks)
{
	struct lock remembered[WOKEN_REMEMBERED];
	struct lock_set woken = {remembered};
	struct lock_waiter *waiter, *next;

	DL_FOREACH_SAFE(locks->waiters, waiter, next) {
		if (lock_set_conflict(&woken, waiter->wanted) ||
		    lock_set_conflict(&locks->set, waiter->wanted))
			continue;
		if (woken.count < WOKEN_REMEMBERED)
			woken.locks[woken.count++] = *waiter->wanted;
		wake(locks, waiter);
	}
}

void file_locks_fini(struct file_locks *locks)
{
	while (locks->waiters)
		wake(locks, locks->waiters);
	lock_count -= locks->set.count;
	lock_set_fini(&locks->set);
}

static void note_change(struct file_locks *locks, size_t count_before, bool eased)
{
	lock_count += locks->set.count - count_before;
	lock_set_trim(&locks->set);
	if (eased)
		wake_those_who_can_lock(locks);
}

int file_locks_apply(struct file_locks *locks, struct lock change)
{
	size_t count_before = locks->set.count;

	if (lock_count + lock_set_growth(&locks->set, &change) > DAEMON_LOCKS_MAX ||
	    lock_set_reserve(&locks->set, &change) != 0)
		return -ENOLCK;
	lock_set_apply(&locks->set, change);
	note_change(locks, count_before, change.mode != LOCK_MODE_EXCLUSIVE);
	return 0;
}

void file_locks_drop_client(struct file_locks *locks, uint64_t client)
{
	size_t count_before = locks->set.count;

	lock_set_drop_client(&locks->set, client);
	note_change(locks, count_before, locks->set.count < count_before);
}

void file_locks_wait(struct file_locks *locks, const struct lock *wanted, uint64_t timeout_us)
{
	struct lock_waiter waiter = {wanted, .is_listed = true};

	DL_APPEND(locks->waiters, &waiter);
	condition_wait(&waiter.woken, timeout_us);
	if (waiter.is_listed)
		DL_DELETE(locks->waiters, &waiter);
}
