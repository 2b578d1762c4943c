/* Syncing a file: its inode at the home, and then every object. */
#include "client_lib/files/file.h"
#include "client_lib/files/requests.h"
#include "client_lib/files/size_updates.h"
#include "client_lib/inodes/writes.h"
#include "client_lib/io/fanout.h"
#include "client_lib/io/write_behind.h"
#include "common/base/failure.h"

#include <stdlib.h>
#include <string.h>

static int sync_objects(struct open_inode *file)
{
	struct inode latest = open_inode_latest(file);
	struct object_state *before = calloc(latest.object_bound, sizeof(*before));
	struct fanout fanout;
	int error = before ? fanout_init(&fanout, file, &latest, latest.object_bound) : -ENOMEM;

	if (error) {
		free(before);
		return error;
	}
	pthread_mutex_lock(&file->mutex);
	memcpy(before, file->objects, latest.object_bound * sizeof(*before));
	pthread_mutex_unlock(&file->mutex);
	for (uint32_t i = 0; i < latest.object_bound; i++)
		fanout_add(&fanout, i, (struct request){OP_SYNC});
	error = fanout_run(&fanout);
	for (uint32_t i = 0; i < latest.object_bound; i++) {
		const struct call *call = &fanout.branches[i].call;

		if (call->state == CALL_DONE && call->result == 0)
			writes_note_synced(file, i, &before[i], call->reply.object.verifier);
	}
	fanout_fini(&fanout);
	free(before);
	return error;
}

int weft_fsync(struct weft_file *file)
{
	failure_clear();
	requests_await_file(file);

	int error = write_behind_drain(file->inode);

	/* First the home, whose answer says which objects there are. */
	if (!error)
		error = size_updates_send(file->inode, (struct size_update){.durable = true});
	if (!error)
		error = sync_objects(file->inode);
	if (!error)
		error = requests_take_failure(file);
	if (error)
		return error;
	error = file_take_failure(file, true);
	return error ? failure(error, "writes that had been accepted were lost: %s",
			       strerror(-error))
		     : 0;
}
