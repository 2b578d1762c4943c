/* Reclaiming. A file's home_mutex may be held by a call that waits, so it is only ever tried. */
#include "client_lib/files/reclaim.h"

#include "client_lib/files/file.h"
#include "client_lib/net/call.h"

#include <stdlib.h>

static int tell_home(struct open_inode *file, struct request request, uint32_t timeout_ms)
{
	struct call call;

	request.inode = file->number;
	call_init(&call, file->client, inode_home(file->number), request);
	call.timeout_ms = timeout_ms;
	call.fence.file = &file->lease;

	int error = calls_run(&call);
	bool refused = error ? call.cause == 0 || call.cause == LEASE_LOST
			     : request.operation == OP_LOCK && call.reply.locked.conflict;

	call_fini(&call);
	return refused ? -ESTALE : error;
}

static int reclaim_file(struct open_inode *file, uint32_t timeout_ms)
{
	struct link *home = &file->client->links[inode_home(file->number)];
	uint64_t run = link_lease(home).terms.run;
	int error = 0;

	if (file->reclaimed_run == run)
		return 0;
	if (pthread_mutex_trylock(&file->home_mutex) != 0)
		return -EAGAIN;
	for (struct weft_file *handle = file->handles; handle && !error; handle = handle->next)
		error = tell_home(
			file, (struct request){OP_OPEN, .open = {handle->id, handle->access, true}},
			timeout_ms);
	for (size_t i = 0; i < file->locks.count && !error; i++)
		error = tell_home(file,
				  (struct request){OP_LOCK, .lock = {file->locks.locks[i], true}},
				  timeout_ms);
	pthread_mutex_unlock(&file->home_mutex);
	if (!error)
		file->reclaimed_run = run;
	if (error != -ESTALE)
		return error;
	/* The handles may have gone to one daemon, and the locks to its successor. */
	if (link_lease(home).terms.run != run)
		return -EAGAIN;
	if (!atomic_exchange(&file->lease.lost, true))
		client_log(file->client, "target %u no longer has inode %ju open for this client",
			   inode_home(file->number), (uintmax_t)file->number);
	return 0;
}

int reclaim_files(struct weft *client, uint32_t target, uint32_t timeout_ms)
{
	struct open_inode **files = open_inodes_list(client);
	int error = files ? 0 : -ENOMEM;

	for (struct open_inode **file = files; files && *file; file++) {
		bool can_go_on = !error || error == -EAGAIN;

		if (can_go_on && inode_home((*file)->number) == target &&
		    open_inode_check(*file) == 0) {
			int result = reclaim_file(*file, timeout_ms);

			error = result ? result : error;
		}
		open_inode_put(*file);
	}
	free(files);
	return error;
}

bool reclaim_drop_unwanted(struct open_inode *file, uint32_t timeout_ms)
{
	if (pthread_mutex_trylock(&file->home_mutex) != 0)
		return false;
	while (file->unwanted.count > 0 && timeout_ms) {
		struct lock unlock = file->unwanted.locks[0];

		unlock.mode = LOCK_MODE_NONE;

		int error =
			tell_home(file, (struct request){OP_LOCK, .lock = {unlock}}, timeout_ms);
		if (error && error != -ESTALE)
			break;
		lock_set_apply(&file->unwanted, unlock);
	}

	bool done = file->unwanted.count == 0;

	pthread_mutex_unlock(&file->home_mutex);
	return done;
}
