/* Taking the turn to append from a mount that has stalled. A new epoch that cuts nothing fences off
 * what it may yet write, and the next turn waits for that change as for any. */
#include "common/base/clock.h"
#include "server/changes/coordinator.h"
#include "server/changes/handlers.h"
#include "server/metadata/holders.h"
#include "server/metadata/inodes.h"
#include "server/metadata/locks.h"
#include "server/metadata/open_files.h"
#include "server/metadata/sizes.h"

#define TURN_MS_MIN 1000 /* a mount may have had no room to poll */

/* One that takes no cache leases would go on at its old offset. */
static bool has_stalled(uint64_t client, const struct open_file *file)
{
	const struct session *session = session_find(client);
	const struct holder *holder = holder_find(client);

	return session && session->takes_leases && (!holder || holder_has_lapsed(holder)) &&
	       clock_ms() - file->turn_began_ms >= TURN_MS_MIN;
}

static int end_turn(struct call *call, struct open_file *file)
{
	struct call own = {.blocked_on = this_daemon.target};
	struct inode inode;
	struct plan plan;
	int error = inode_get(call->request.inode, &inode);

	if (error)
		return error;
	inode.epoch++;
	size_unsettle(&inode);
	plan_init(&plan);
	plan_put(&plan, &inode, (struct blob){0});
	inode.size = CUT_NOTHING;
	plan_truncate(&plan, &inode);
	error = change_run(&own, &plan, NULL); /* it has no votes to wait for */
	if (!error) {
		struct lock turn = *lock_set_conflict(&file->locks.set, &call->request.lock.lock);

		locks_end_append(inode.number, turn.client, turn.owner);
	}
	call->blocked_on = own.blocked_on;
	return error ? error : STATUS_LATER;
}

int handle_lock_or_turn(struct call *call)
{
	const struct lock_request *request = &call->request.lock;
	const struct locked_reply *reply = &call->reply.locked;
	int error = handle_lock(call);
	struct open_file *file = open_file_find(call->request.inode);

	if (error || !file || request->lock.space != LOCK_SPACE_APPEND || request->reclaim)
		return error;
	if (!reply->conflict)
		file->turn_began_ms = clock_ms();
	else if (!reply->ours && has_stalled(reply->holder.client, file))
		return end_turn(call, file);
	return 0;
}
