/* Filling in size updates, and sending them one at a time. */
#include "client_lib/files/size_updates.h"

#include "client_lib/io/write_behind.h"
#include "client_lib/net/call.h"
#include "client_lib/net/waiting.h"
#include "common/base/failure.h"

/* Returns the count of writes that it covers. */
static uint64_t fill_update(struct open_inode *file, struct size_update *update)
{
	pthread_mutex_lock(&file->mutex);

	/* What is still buffered will need another update. */
	uint64_t writes = file->buffered_bytes ? file->published_writes : file->writes;

	update->wrote = file->writes != file->published_writes;
	update->epoch = file->inode.epoch;
	update->size = file->inode.size;
	update->modified = file->written_at;
	update->knows_allocation = update->wrote;
	for (uint32_t i = 0; i < file->inode.object_bound; i++) {
		update->knows_allocation &= file->objects[i].knows_allocation;
		update->allocated_bytes += file->objects[i].allocated_bytes;
	}
	pthread_mutex_unlock(&file->mutex);
	return writes;
}

/* Fills in the update, which lies in the request, and sends that if it has anything to say. */
static int deliver_in_turn(struct open_inode *file, struct request *request,
			   struct size_update *update, struct node_reply *node)
{
	uint64_t writes = fill_update(file, update);
	bool has_news =
		update->wrote || update->durable || update->append_owner || update->will_write;
	union reply reply;
	int error = open_inode_check(file);

	if (error || (!has_news && request->operation == OP_UPDATE_SIZE))
		return error;
	error = open_inode_call(file, *request, &reply);
	if (error == -ESTALE && has_news)
		return failure(-EIO, "the file was lost in a power cut");
	if (error)
		return error;
	*node = reply.node;
	open_inode_merge(file, &reply.node.inode);
	pthread_mutex_lock(&file->mutex);
	file->published_writes = MAX(file->published_writes, writes);
	pthread_mutex_unlock(&file->mutex);
	return has_news ? open_inode_check(file) : 0;
}

/* A second update of the same writes would undo a change of the file's times that rode with the
 * first. So they take turns. */
static int deliver(struct open_inode *file, struct request *request, struct size_update *update,
		   struct node_reply *node)
{
	int error = wait_for_mutex(file->client, &file->update_mutex);

	if (error)
		return error;
	error = deliver_in_turn(file, request, update, node);
	pthread_mutex_unlock(&file->update_mutex);
	return error;
}

int size_updates_send(struct open_inode *file, struct size_update fields)
{
	struct request request = {OP_UPDATE_SIZE, file->number, .size_update = fields};

	return deliver(file, &request, &request.size_update, &(struct node_reply){0});
}

int size_updates_send_and_set(struct open_inode *file, struct set_inode_request set,
			      struct node_reply *reply)
{
	struct request request = {OP_SET_INODE, file->number, .set_inode = set};

	open_inode_set_write_lease(file, 0); /* the home ends it */
	return deliver(file, &request, &request.set_inode.size_update, reply);
}

int size_updates_publish(struct open_inode *file)
{
	int error = write_behind_drain(file);

	return error ? error : size_updates_send(file, (struct size_update){0});
}

int size_updates_announce(struct open_inode *file, enum held_writes wish, uint32_t *leases)
{
	struct request request = {OP_UPDATE_SIZE, file->number, .size_update.will_write = wish};
	struct node_reply reply = {0};
	int error = write_behind_drain(file);

	if (!error)
		error = deliver(file, &request, &request.size_update, &reply);
	*leases = error ? 0 : reply.inode.flags & CACHE_KINDS;
	return error;
}
