/* Widening a file, noting what its objects answer, and catching up with its home. */
#include "client_lib/inodes/writes.h"

#include "client_lib/net/call.h"
#include "client_lib/net/waiting.h"
#include "common/base/clock.h"
#include "common/base/failure.h"

/* Each widening waits for a sync, so there should be few; but a small file should stay narrow. */
#define WIDENING_FACTOR 4

void writes_stamp(struct open_inode *file)
{
	struct timestamp now = clock_timestamp();

	pthread_mutex_lock(&file->mutex);
	file->written_at = now;
	file->writes++;
	file->data_version++;
	pthread_mutex_unlock(&file->mutex);
}

int writes_prepare(struct open_inode *file, uint64_t end, struct inode *latest)
{
	if (!file->has_written) {
		int error = wait_for_mutex(file->client, &file->home_mutex);

		if (error)
			return error;
		file->has_written = true;
		pthread_mutex_unlock(&file->home_mutex);
	}
	*latest = open_inode_latest(file);

	uint32_t needed = striping_objects_below(&latest->striping, end);
	if (needed <= latest->object_bound)
		return 0;

	uint32_t bound = MIN(MAX(needed, WIDENING_FACTOR * latest->object_bound),
			     latest->striping.object_count);
	union reply reply;
	int error = open_inode_call(file, (struct request){OP_WIDEN, .widen = {bound}}, &reply);

	if (!error)
		open_inode_merge(file, &reply.node.inode);
	*latest = open_inode_latest(file);
	return error == -ESTALE ? failure(-EIO, "the file was lost in a power cut") : error;
}

static void fail_locked(struct open_inode *file, int error)
{
	file->failure = error;
	file->failures++;
}

void writes_note_failure(struct open_inode *file, int error)
{
	pthread_mutex_lock(&file->mutex);
	fail_locked(file, error);
	pthread_mutex_unlock(&file->mutex);
}

void writes_note_object(struct open_inode *file, uint32_t object, const struct object_reply *reply,
			bool may_shrink)
{
	struct object_state *state = &file->objects[object];

	pthread_mutex_lock(&file->mutex);
	state->knows_allocation = reply != NULL;
	if (reply) {
		if (state->verifier && state->verifier != reply->verifier)
			fail_locked(file, -EIO);
		state->verifier = reply->verifier;
		state->written_us = clock_us();
		state->allocated_bytes =
			may_shrink ? reply->allocated_bytes
				   : MAX(state->allocated_bytes, reply->allocated_bytes);
	}
	state->writes++;
	file->writes++;
	file->data_version++;
	pthread_mutex_unlock(&file->mutex);
}

void writes_note_delivered(struct open_inode *file, const struct object_reply *reply)
{
	writes_note_object(file, 0, reply, false);
	file->has_written = true;
	pthread_mutex_lock(&file->mutex);
	file->published_writes++;
	pthread_mutex_unlock(&file->mutex);
}

void writes_note_end(struct open_inode *file, uint64_t epoch, uint64_t end)
{
	pthread_mutex_lock(&file->mutex);
	if (epoch == file->inode.epoch)
		file->inode.size = MAX(file->inode.size, end);
	file->writes++;
	pthread_mutex_unlock(&file->mutex);
}

/* A verifier that differs from the one of earlier writes means that those may have been lost. */
void writes_note_synced(struct open_inode *file, uint32_t object, const struct object_state *before,
			uint64_t verifier)
{
	struct object_state *state = &file->objects[object];

	pthread_mutex_lock(&file->mutex);
	if (before->verifier && before->verifier != verifier)
		fail_locked(file, -EIO);
	if (state->writes == before->writes)
		state->verifier = 0;
	pthread_mutex_unlock(&file->mutex);
}

static int refresh(struct open_inode *file, struct get_inode_request get, struct inode *inode)
{
	union reply reply;
	int error =
		call_home(file->client, NULL,
			  (struct request){OP_GET_INODE, file->number, .get_inode = get}, &reply);

	if (error == -ESTALE)
		return failure(-EIO, "the file is gone");
	if (error)
		return error;
	open_inodes_merge(file->client, &reply.node.inode);

	struct inode latest = open_inode_latest(file);

	*inode = reply.node.inode;
	inode->size = latest.size;
	inode->epoch = latest.epoch;
	return open_inode_check(file);
}

int open_inode_refresh(struct open_inode *file, struct inode *inode)
{
	return refresh(file, (struct get_inode_request){0}, inode);
}

/* The home answers only when the truncation has reached every object. A writer may be in the middle
 * of delivering, so it must not wait for others to deliver. */
int writes_catch_up(struct open_inode *file, uint64_t old_epoch)
{
	struct inode fresh = {0};
	int error = refresh(file, (struct get_inode_request){.passes_over_writers = 1}, &fresh);

	if (!error && fresh.epoch == old_epoch)
		return failure(-EIO, "an object is of a later epoch than its inode; run fsck.weft");
	return error;
}
