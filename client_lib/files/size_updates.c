/* Filling in reports, and sending them one at a time. */
#include "client_lib/files/size_updates.h"

#include "client_lib/io/write_behind.h"
#include "client_lib/net/call.h"
#include "client_lib/net/waiting.h"
#include "common/base/failure.h"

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
	error = open_inode_call(file, *request, &reply);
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

int reports_send_and_set(struct open_inode *file, struct set_inode_request set,
			 struct node_reply *reply)
{
	struct request request = {OP_SET_INODE, file->number, .set_inode = set};

	return deliver(file, &request, &request.set_inode.report, reply);
}

int reports_publish(struct open_inode *file)
{
	int error = write_behind_drain(file);

	return error ? error : report(file, (struct report_request){0});
}

int reports_end_append(struct open_inode *file, uint64_t owner)
{
	return report(file, (struct report_request){.append_owner = owner});
}

int reports_send_durable(struct open_inode *file)
{
	return report(file, (struct report_request){.durable = true});
}
