/* Each member sends its part. One that has data gets a reply, and then the cause if that failed. */
#include "engine/combining/exchange.h"

#include "engine/agree.h"
#include "engine/combining/merge.h"

#include <string.h>

enum tag {
	TAG_PART,
	TAG_REPLY,
	TAG_CAUSE,
};

/* The buffer has the slots, then the scratch, then a request for each member. */
static uint64_t requests_offset(const struct plan *plan)
{
	return roundup(plan->members * plan->slot_bytes * 5 / 2, sizeof(uint64_t));
}

bool exchange_reserve(struct file *file, const struct plan *plan)
{
	uint64_t bytes = requests_offset(plan) + plan->members * sizeof(MPI_Request);

	if (file->rank != plan->aggregator || file->group_buffer_bytes == bytes)
		return true;
	free(file->group_buffer);
	file->group_buffer = malloc(bytes);
	file->group_buffer_bytes = file->group_buffer ? bytes : 0;
	return file->group_buffer != NULL;
}

static void send_to(const struct file *file, int rank, enum tag tag, const void *data,
		    uint64_t bytes)
{
	MPI_Request request;

	agree_wait(PMPI_Isend(data, (int)bytes, MPI_BYTE, rank, tag, file->comm, &request),
		   &request);
}

static void receive_from(const struct file *file, int rank, enum tag tag, void *data,
			 uint64_t capacity)
{
	MPI_Request request;

	agree_wait(PMPI_Irecv(data, (int)capacity, MPI_BYTE, rank, tag, file->comm, &request),
		   &request);
}

static uint64_t reply_size(const struct part *part, enum direction direction)
{
	return direction == READ ? part_size(part, true) : sizeof(*part);
}

static int ask(const struct file *file, int aggregator, enum direction direction, struct part *part)
{
	struct saved_error cause = {0};

	send_to(file, aggregator, TAG_PART, part, part_size(part, direction == WRITE));
	if (part->region_count == 0)
		return MPI_SUCCESS;
	receive_from(file, aggregator, TAG_REPLY, part, reply_size(part, direction));
	if (!part->error)
		return MPI_SUCCESS;
	receive_from(file, aggregator, TAG_CAUSE, &cause, sizeof(cause));
	return error_set((int)part->error, "on rank %d: %s", aggregator, cause.text);
}

static void await_members(const struct group *group, MPI_Request *requests)
{
	for (int member = 1; member < group->members; member++)
		agree_wait(MPI_SUCCESS, &requests[member]);
}

static void collect(const struct file *file, const struct group *group, MPI_Request *requests)
{
	for (int member = 1; member < group->members; member++)
		PMPI_Irecv(group_part(group, member), (int)group->slot_bytes, MPI_BYTE,
			   file->rank + member, TAG_PART, file->comm, &requests[member]);
	await_members(group, requests);
}

static void reply(const struct file *file, enum direction direction, const struct group *group,
		  MPI_Request *requests, const struct saved_error *cause)
{
	for (int member = 1; member < group->members; member++) {
		struct part *part = group_part(group, member);

		part->error = cause->error;
		if (part->region_count > 0)
			PMPI_Isend(part, (int)reply_size(part, direction), MPI_BYTE,
				   file->rank + member, TAG_REPLY, file->comm, &requests[member]);
	}
	await_members(group, requests);
	for (int member = 1; member < group->members && cause->error; member++) {
		if (group_part(group, member)->region_count > 0)
			send_to(file, file->rank + member, TAG_CAUSE, cause, sizeof(*cause));
	}
}

static int serve(struct file *file, const struct plan *plan, enum direction direction,
		 struct part *own)
{
	char *buffer = file->group_buffer;
	struct group group = {buffer, plan->slot_bytes, plan->members,
			      buffer + plan->members * plan->slot_bytes};
	MPI_Request *requests = (MPI_Request *)(buffer + requests_offset(plan));
	struct part *first = group_part(&group, 0);
	struct saved_error cause = {0};

	memcpy(first, own, part_size(own, direction == WRITE));
	collect(file, &group, requests);
	error_save(merge_move(file->handle, direction, &group), &cause);
	reply(file, direction, &group, requests, &cause);
	memcpy(own, first, reply_size(first, direction));
	return own->region_count > 0 ? error_restore(&cause) : MPI_SUCCESS;
}

int exchange_run(struct file *file, const struct plan *plan, enum direction direction,
		 struct part *part)
{
	return file->rank == plan->aggregator ? serve(file, plan, direction, part)
					      : ask(file, plan->aggregator, direction, part);
}
