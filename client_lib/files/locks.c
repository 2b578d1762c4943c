/* Taking, testing and dropping locks, and the turn to append. */
#include "client_lib/files/locks.h"

#include "client_lib/files/size_updates.h"
#include "client_lib/inodes/writes.h"
#include "client_lib/net/call.h"
#include "client_lib/net/waiting.h"
#include "common/base/clock.h"

#include <poll.h>
#include <sodium.h>
#include <stdlib.h>

#define LEAVE_TIMEOUT_MS 1000
#define TURN_ASK_AGAIN_MS 200 /* asking is what takes the turn from a stalled mount */

static struct lock with_mode(struct lock lock, enum lock_mode mode)
{
	lock.mode = mode;
	return lock;
}

static int reserve(struct open_inode *file, struct lock lock)
{
	struct lock unwanted = with_mode(lock, LOCK_MODE_EXCLUSIVE);
	int error = lock_set_reserve(&file->locks, &lock);

	return error ? error : lock_set_reserve(&file->unwanted, &unwanted);
}

/* With no answer, the home may hold a lock that no one here wants. The upkeep thread will remove
 * it. */
static void note_doubt(struct open_inode *file, struct lock lock)
{
	if (lock.mode == LOCK_MODE_NONE)
		lock_set_apply(&file->locks, lock);
	lock_set_apply(&file->unwanted, with_mode(lock, LOCK_MODE_EXCLUSIVE));
	for (size_t i = 0; i < file->locks.count; i++) {
		struct lock wanted = with_mode(file->locks.locks[i], LOCK_MODE_NONE);

		/* Better too much locked than too little. */
		if (lock_set_reserve(&file->unwanted, &wanted) != 0)
			lock_set_fini(&file->unwanted);
		lock_set_apply(&file->unwanted, wanted);
	}
	open_inodes_ask_for_tending(file->client);
}

static int change_locked(struct open_inode *file, struct lock_attempt *attempt)
{
	struct lock lock = attempt->request.lock;
	union reply reply;
	int error = reserve(file, lock);

	if (error)
		return error;
	error = open_inode_call(file, (struct request){OP_LOCK, .lock = attempt->request}, &reply);
	if (error == -EIO || error == -EINTR)
		note_doubt(file, lock);
	else
		attempt->is_queued = !error && reply.locked.queued;
	if (error)
		return error == -ESTALE ? -EIO : error;
	if (reply.locked.conflict) {
		attempt->in_this_client = reply.locked.ours;
		return -EAGAIN;
	}
	link_note_locked(&file->client->links[inode_home(file->number)], file->lease.session);
	lock_set_apply(&file->locks, lock);
	lock_set_apply(&file->unwanted, with_mode(lock, LOCK_MODE_NONE));
	return 0;
}

static int unlock_locked(struct open_inode *file, struct lock range)
{
	return change_locked(file, &(struct lock_attempt){{with_mode(range, LOCK_MODE_NONE)}});
}

static int change(struct open_inode *file, struct lock_attempt *attempt)
{
	struct lock lock = attempt->request.lock;
	int error = wait_for_mutex(file->client, &file->home_mutex);

	if (error)
		return error;
	if (lock.mode != LOCK_MODE_NONE || lock_set_holds(&file->locks, &lock))
		error = change_locked(file, attempt);
	/* As in Linux, a flock that cannot be converted is lost, so two who try do not deadlock. */
	if (error == -EAGAIN && lock.space == LOCK_SPACE_FLOCK &&
	    lock_set_holds(&file->locks, &lock))
		unlock_locked(file, lock);
	pthread_mutex_unlock(&file->home_mutex);
	return error;
}

struct lock_attempt locks_begin(struct weft_file *file, struct lock lock, bool will_wait)
{
	struct lock_request request = {lock, .order = LOCK_ORDER_TRY};

	request.lock.handle = file->id;
	/* Appends go faster if whoever is running may take the next turn. */
	if (lock.space == LOCK_SPACE_APPEND || lock.mode == LOCK_MODE_NONE) {
		request.order = LOCK_ORDER_NONE;
	} else if (will_wait) {
		request.order = LOCK_ORDER_WAIT;
		request.waiter = client_next_number(file->inode->client);
	}
	return (struct lock_attempt){request};
}

int locks_try(struct weft_file *file, struct lock_attempt *attempt)
{
	struct open_inode *inode = file->inode;

	attempt->in_this_client = false;

	/* The next holder must see what was written. */
	int error = size_updates_publish(inode);
	if (!error)
		error = change(inode, attempt);
	if (!error && attempt->request.lock.mode != LOCK_MODE_NONE) {
		open_inode_outdate(inode);
		error = open_inode_check(inode);
	}
	return error;
}

void locks_leave(struct weft_file *file, struct lock_attempt *attempt)
{
	struct request request = {OP_TEST_LOCK, file->inode->number, .lock = attempt->request};
	struct call call;

	if (!attempt->is_queued)
		return;
	request.lock.order = LOCK_ORDER_LEAVE;
	call_init(&call, file->inode->client, inode_home(request.inode), request);
	call.timeout_ms = LEAVE_TIMEOUT_MS;
	/* Not calls_run(), which would replace the failure that the caller is about to report. */
	attempt->is_queued = calls_wait(&call, NULL) != 0 || call.result != 0;
	call_fini(&call);
}

int locks_await_turn(struct weft *client, uint32_t home, uint32_t wait_ms, uint64_t *waiter)
{
	struct call call;

	call_init(&call, client, home, (struct request){OP_AWAIT_TURN, .await_turn = {wait_ms}});
	call.timeout_ms = wait_ms + LOCK_ASK_AGAIN_MS;

	int error = calls_run(&call);

	*waiter = error ? 0 : (uint64_t)call.reply.number;
	call_fini(&call);
	return error;
}

static int ask(struct open_inode *file, struct lock_request request, bool interruptible,
	       struct locked_reply *answer)
{
	uint64_t asked_ms = clock_ms();
	struct call call;

	call_init(&call, file->client, inode_home(file->number),
		  (struct request){OP_TEST_LOCK, file->number, .lock = request});
	call.interruptible = interruptible;

	int error = calls_run(&call);
	bool is_taken = error ? error == -EBUSY : call.reply.locked.conflict;

	*answer = call.reply.locked;
	call_fini(&call);
	/* A daemon that is short of connections does not wait. Waiters should not return together.
	 */
	if (is_taken && clock_ms() - asked_ms < request.wait_ms / 2 &&
	    poll(NULL, 0, (int)randombytes_uniform(request.wait_ms)) < 0 && interruptible)
		return -EINTR;
	return error;
}

static uint32_t wait_at_daemon_ms(const struct open_inode *file)
{
	return MIN(LOCK_ASK_AGAIN_MS, file->client->options.timeout_ms / 2);
}

static int try_until_done(struct weft_file *file, struct lock_attempt *attempt, bool wait,
			  bool interruptible)
{
	for (;;) {
		int error = locks_try(file, attempt);
		struct lock_request request = attempt->request;
		struct locked_reply answer;

		if (error != -EBUSY && (error != -EAGAIN || !wait))
			return error;
		request.wait_ms = wait_at_daemon_ms(file->inode);
		if (request.lock.space == LOCK_SPACE_APPEND)
			request.wait_ms = MIN(request.wait_ms, TURN_ASK_AGAIN_MS);
		do
			error = ask(file->inode, request, interruptible, &answer);
		while (!error && answer.queued);
		if (error && error != -EBUSY)
			return error;
	}
}

int locks_set(struct weft_file *file, struct lock lock, bool wait, bool interruptible)
{
	struct lock_attempt attempt = locks_begin(file, lock, wait);
	int error = try_until_done(file, &attempt, wait, interruptible);

	locks_leave(file, &attempt);
	return error;
}

int locks_test(struct weft_file *file, struct lock lock, struct locked_reply *answer)
{
	struct lock_request request = {lock, .order = LOCK_ORDER_TRY};
	int error = ask(file->inode, request, false, answer);

	request.wait_ms = wait_at_daemon_ms(file->inode);
	while (error == -EBUSY)
		error = ask(file->inode, request, false, answer);
	return error ? error : open_inode_check(file->inode);
}

enum lock_mode locks_held(struct open_inode *file, struct lock range)
{
	/* If that cannot be known now, the caller's attempt to unlock finds out why. */
	if (wait_for_mutex(file->client, &file->home_mutex) != 0)
		return LOCK_MODE_SHARED;

	enum lock_mode held = lock_set_holds(&file->locks, &range);

	pthread_mutex_unlock(&file->home_mutex);
	return held;
}

bool locks_owner_may_hold_ranges(struct weft *client, uint64_t owner)
{
	struct lock all = {.owner = owner, .space = LOCK_SPACE_RANGE, .end = LOCK_END_OF_FILE};
	struct open_inode **files = open_inodes_list(client);
	bool may_hold = !files;

	for (struct open_inode **file = files; files && *file; file++) {
		if (!may_hold && pthread_mutex_trylock(&(*file)->home_mutex) == 0) {
			may_hold = lock_set_holds(&(*file)->locks, &all) != LOCK_MODE_NONE;
			pthread_mutex_unlock(&(*file)->home_mutex);
		} else {
			may_hold = true;
		}
		open_inode_put(*file);
	}
	free(files);
	return may_hold;
}

void locks_give_up(struct open_inode *file, struct lock unlock)
{
	int error = size_updates_publish(file);

	pthread_mutex_lock(&file->home_mutex);
	if (!error)
		error = unlock_locked(file, unlock);
	if (error && reserve(file, unlock) == 0)
		note_doubt(file, unlock);
	pthread_mutex_unlock(&file->home_mutex);
}

static const struct lock *find_by_handle(const struct weft_file *file)
{
	const struct lock_set *set = &file->inode->locks;

	for (size_t i = 0; i < set->count; i++)
		if (set->locks[i].handle == file->id)
			return &set->locks[i];
	return NULL;
}

void locks_drop_handle(struct weft_file *file)
{
	struct open_inode *inode = file->inode;
	const struct lock *held;
	int error = open_inode_check(inode);

	pthread_mutex_lock(&inode->home_mutex);
	while ((held = find_by_handle(file))) {
		struct lock unlock = with_mode(*held, LOCK_MODE_NONE);

		if (!error)
			error = unlock_locked(inode, unlock);
		if (error && reserve(inode, unlock) == 0)
			note_doubt(inode, unlock);
		lock_set_apply(&inode->locks, unlock);
	}
	pthread_mutex_unlock(&inode->home_mutex);
}

int locks_begin_append(struct weft_file *file, struct lock *turn)
{
	*turn = (struct lock){.owner = client_next_number(file->inode->client),
			      .space = LOCK_SPACE_APPEND,
			      .mode = LOCK_MODE_EXCLUSIVE,
			      .end = LOCK_END_OF_FILE};
	return locks_set(file, *turn, true, false);
}

/* The size update ends the turn, which saves a round trip. */
int locks_end_append(struct open_inode *file, struct lock turn)
{
	struct lock unlock = with_mode(turn, LOCK_MODE_NONE);

	pthread_mutex_lock(&file->home_mutex);
	lock_set_apply(&file->locks, unlock);
	pthread_mutex_unlock(&file->home_mutex);

	int error = size_updates_send(file, (struct size_update){.append_owner = turn.owner});

	if (error) {
		pthread_mutex_lock(&file->home_mutex);
		if (reserve(file, unlock) == 0)
			note_doubt(file, unlock);
		pthread_mutex_unlock(&file->home_mutex);
	}
	return error;
}
