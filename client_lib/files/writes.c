/* Widening, reporting and syncing. */
#include "client_lib/files/writes.h"

#include "client_lib/common/clock.h"
#include "client_lib/common/failure.h"
#include "client_lib/files/names.h"
#include "client_lib/io/fanout.h"
#include "client_lib/net/waiting.h"

#include <stdlib.h>
#include <string.h>

/* Each widening waits for a sync, so there should be few; but a small file should stay narrow. */
#define WIDENING_FACTOR 4

void writes_stamp(struct open_inode *file)
{
	struct moment now = clock_moment();

	pthread_mutex_lock(&file->mutex);
	file->written_at = now;
	file->writes++;
	file->data_version++;
	pthread_mutex_unlock(&file->mutex);
}

int writes_prepare(struct open_inode *file, uint64_t end, struct inode *facts)
{
	if (!file->has_written) {
		int error = wait_for_mutex(file->client, &file->home_mutex);

		if (error)
			return error;
		file->has_written = true;
		pthread_mutex_unlock(&file->home_mutex);
	}
	*facts = open_inode_facts(file);

	uint32_t needed = striping_objects_below(&facts->striping, end);
	if (needed <= facts->object_bound)
		return 0;

	uint32_t bound = MIN(MAX(needed, WIDENING_FACTOR * facts->object_bound),
			     facts->striping.object_count);
	union reply reply;
	int error = call_home(file->client,
			      (struct request){OP_WIDEN, file->number, .widen = {bound}}, &reply);

	if (!error)
		open_inode_merge(file, &reply.node.inode);
	*facts = open_inode_facts(file);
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

void writes_note_end(struct open_inode *file, uint64_t epoch, uint64_t end)
{
	pthread_mutex_lock(&file->mutex);
	if (epoch == file->inode.epoch)
		file->inode.size = MAX(file->inode.size, end);
	file->writes++;
	pthread_mutex_unlock(&file->mutex);
}

/* Returns the count of writes that it covers. */
static uint64_t fill_report(struct open_inode *file, struct report_request *report)
{
	pthread_mutex_lock(&file->mutex);

	/* What is still buffered will need another report. */
	uint64_t writes = file->buffered_bytes ? file->reported_writes : file->writes;

	report->wrote = file->writes != file->reported_writes;
	report->epoch = file->inode.epoch;
	report->size = file->inode.size;
	report->modified = file->written_at;
	report->knows_allocation = report->wrote;
	for (uint32_t i = 0; i < file->inode.object_bound; i++) {
		report->knows_allocation &= file->objects[i].knows_allocation;
		report->allocated_bytes += file->objects[i].allocated_bytes;
	}
	pthread_mutex_unlock(&file->mutex);
	return writes;
}

/* Fills in the report, which lies in the request, and sends that if it has anything to say. */
static int deliver_in_turn(struct open_inode *file, struct request *request,
			   struct report_request *report, struct node_reply *node)
{
	uint64_t writes = fill_report(file, report);
	bool has_news = report->wrote || report->durable || report->append_owner;
	union reply reply;
	int error = open_inode_check(file);

	if (error || (!has_news && request->operation == OP_REPORT))
		return error;
	error = call_home(file->client, *request, &reply);
	if (error == -ESTALE && has_news)
		return failure(-EIO, "the file was lost in a power cut");
	if (error)
		return error;
	*node = reply.node;
	open_inode_merge(file, &reply.node.inode);
	pthread_mutex_lock(&file->mutex);
	file->reported_writes = MAX(file->reported_writes, writes);
	pthread_mutex_unlock(&file->mutex);
	return has_news ? open_inode_check(file) : 0;
}

/* A second report of the same writes would undo a change of the file's times that rode with the
 * first. So they take turns. */
static int deliver(struct open_inode *file, struct request *request, struct report_request *report,
		   struct node_reply *node)
{
	int error = wait_for_mutex(file->client, &file->report_mutex);

	if (error)
		return error;
	error = deliver_in_turn(file, request, report, node);
	pthread_mutex_unlock(&file->report_mutex);
	return error;
}

static int report(struct open_inode *file, struct report_request fields)
{
	struct request request = {OP_REPORT, file->number, .report = fields};

	return deliver(file, &request, &request.report, &(struct node_reply){0});
}

int writes_report_and_set(struct open_inode *file, struct set_inode_request set,
			  struct node_reply *reply)
{
	struct request request = {OP_SET_INODE, file->number, .set_inode = set};

	return deliver(file, &request, &request.set_inode.report, reply);
}

int writes_publish(struct open_inode *file)
{
	int error = write_behind_drain(file);

	return error ? error : report(file, (struct report_request){0});
}

int writes_end_append(struct open_inode *file, uint64_t owner)
{
	return report(file, (struct report_request){.append_owner = owner});
}

int writes_refresh(struct open_inode *file, struct inode *inode)
{
	int error = names_get(file->client, file->number, inode);

	if (error == -ESTALE)
		return failure(-EIO, "the file is gone");
	return error ? error : open_inode_check(file);
}

/* The home answers only when the truncation has reached every object. */
int writes_catch_up(struct open_inode *file, uint64_t old_epoch)
{
	struct inode fresh;
	int error = writes_refresh(file, &fresh);

	if (!error && fresh.epoch == old_epoch)
		return failure(-EIO, "an object is of a later epoch than its inode; run fsck.weft");
	return error;
}

/* A verifier that differs from the one of earlier writes means that those may have been lost. */
static void note_synced(struct open_inode *file, uint32_t object, const struct object_state *before,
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

static int sync_objects(struct open_inode *file)
{
	struct inode facts = open_inode_facts(file);
	struct object_state *before = calloc(facts.object_bound, sizeof(*before));
	struct fanout fanout;
	int error = before ? fanout_init(&fanout, file, &facts, facts.object_bound) : -ENOMEM;

	if (error) {
		free(before);
		return error;
	}
	pthread_mutex_lock(&file->mutex);
	memcpy(before, file->objects, facts.object_bound * sizeof(*before));
	pthread_mutex_unlock(&file->mutex);
	for (uint32_t i = 0; i < facts.object_bound; i++)
		fanout_add(&fanout, i, (struct request){OP_SYNC});
	error = fanout_run(&fanout);
	for (uint32_t i = 0; i < facts.object_bound; i++) {
		const struct call *call = &fanout.branches[i].call;

		if (call->state == CALL_DONE && call->result == 0)
			note_synced(file, i, &before[i], call->reply.object.verifier);
	}
	fanout_fini(&fanout);
	free(before);
	return error;
}

int weft_fsync(struct weft_file *file)
{
	failure_clear();

	int error = write_behind_drain(file->inode);

	/* First the home, whose answer says which objects there are. */
	if (!error)
		error = report(file->inode, (struct report_request){.durable = true});
	if (!error)
		error = sync_objects(file->inode);
	if (error)
		return error;
	error = file_take_failure(file, true);
	return error ? failure(error, "writes that had been accepted were lost: %s",
			       strerror(-error))
		     : 0;
}
