/* LOCK and TEST_LOCK. */
#include "server/metadata/locks.h"

#include "common/base/clock.h"
#include "server/db/db.h"
#include "server/metadata/holds.h"
#include "server/metadata/open_files.h"
#include "server/sessions/fencing.h"

#define LOCK_WAIT_MS_MAX 1000

static bool find_conflict(struct call *call, const struct open_file *file)
{
	struct locked_reply *reply = &call->reply.locked;
	const struct lock *holder =
		file ? lock_set_conflict(&file->locks.set, &call->request.lock.lock) : NULL;

	reply->conflict = holder != NULL;
	if (holder) {
		reply->ours = holder->client == call->session->client;
		reply->holder = *holder;
		reply->holder.owner = 0;
	}
	return reply->conflict;
}

int handle_lock(struct call *call)
{
	struct lock_request *request = &call->request.lock;
	struct open_file *file = open_file_find(call->request.inode);

	request->lock.client = call->session->client;
	if (request->lock.mode == LOCK_MODE_NONE)
		return file ? file_locks_apply(&file->locks, request->lock) : 0;
	if (request->reclaim && !call->session->awaited)
		return -ESTALE;
	if (!request->reclaim && sessions_in_grace())
		return -EBUSY;
	if (!file || !open_file_has_client(file, call->session))
		return -ESTALE;
	/* What an earlier holder began, such as a truncation, must be over. */
	if (!request->reclaim &&
	    (hold_check_inode(file->inode, &call->blocked_on) != 0 || sessions_are_ending()))
		return STATUS_LATER;
	/* After a power cut too, the next daemon must grant no lock before this client is back. */
	if (!call->session->record_synced) {
		db_sync();
		call->session->record_synced = true;
		return fencing_check(call) ? STATUS_LATER : handle_lock(call);
	}
	return find_conflict(call, file) ? 0 : file_locks_apply(&file->locks, request->lock);
}

int handle_test_lock(struct call *call)
{
	struct lock_request *request = &call->request.lock;
	uint64_t wait_ms = MIN(request->wait_ms, call->is_crowded ? 0 : LOCK_WAIT_MS_MAX);
	uint64_t deadline_us = clock_us() + wait_ms * 1000;

	request->lock.client = call->session->client;
	for (;;) {
		struct open_file *file = open_file_find(call->request.inode);
		bool conflict = find_conflict(call, file);
		uint64_t now_us = clock_us();

		if (!conflict && !sessions_in_grace())
			return 0;
		if (now_us >= deadline_us || call->stream->cut)
			return conflict ? 0 : -EBUSY;
		if (conflict)
			file_locks_wait(&file->locks, &request->lock, deadline_us - now_us);
		else
			condition_wait(&grace_ended, deadline_us - now_us);
	}
}

void locks_end_append(const struct call *call, uint64_t owner)
{
	struct open_file *file = open_file_find(call->request.inode);

	if (file)
		file_locks_apply(&file->locks, (struct lock){.client = call->session->client,
							     .owner = owner,
							     .space = LOCK_SPACE_APPEND,
							     .end = LOCK_END_OF_FILE});
}
