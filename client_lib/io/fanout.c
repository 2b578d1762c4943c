/* Building and ending a fanout. */
#include "client_lib/io/fanout.h"

#include "client_lib/inodes/writes.h"

#include <stdlib.h>

static __thread uint64_t requests_sent;

uint64_t weft_requests_sent(void)
{
	return requests_sent;
}

int fanout_init(struct fanout *fanout, struct open_inode *file, const struct inode *latest,
		uint32_t capacity)
{
	*fanout = (struct fanout){file, latest->striping, latest->epoch,
				  malloc(MAX(capacity, 1) * sizeof(*fanout->branches))};
	return fanout->branches ? 0 : -ENOMEM;
}

static bool changes_object(const struct call *call)
{
	return call->request.operation == OP_WRITE || call->request.operation == OP_ALLOCATE;
}

void fanout_fini(struct fanout *fanout)
{
	for (uint32_t i = 0; i < fanout->count; i++) {
		struct branch *branch = &fanout->branches[i];
		struct call *call = &branch->call;
		bool answered = call->state == CALL_DONE && call->result == 0;

		if (changes_object(call) && call->was_sent)
			writes_note_object(fanout->file, branch->object,
					   answered ? &call->reply.object : NULL,
					   call->request.operation == OP_ALLOCATE);
		call_fini(call);
		flow_fini(&branch->flow);
	}
	free(fanout->branches);
	*fanout = (struct fanout){0};
}

struct branch *fanout_add(struct fanout *fanout, uint32_t object, struct request request)
{
	struct branch *branch = &fanout->branches[fanout->count++];

	request.inode = fanout->file->number;
	call_init(&branch->call, fanout->file->client, striping_target(&fanout->striping, object),
		  request);
	branch->call.fence.file = &fanout->file->lease;
	if (branch > fanout->branches)
		branch[-1].call.next = &branch->call;
	branch->flow = (struct flow){0};
	branch->object = object;
	return branch;
}

void fanout_add_transfer(struct fanout *fanout, uint32_t object, bool writing,
			 struct transfer_request transfer, struct flow flow)
{
	transfer.epoch = fanout->epoch;
	/* With these, fsck can put a file together although its inode is lost. */
	if (writing) {
		transfer.striping = fanout->striping;
		transfer.object = object;
		transfer.session = fanout->file->lease.session;
	}

	struct branch *branch =
		fanout_add(fanout, object,
			   (struct request){writing ? OP_WRITE : OP_READ, .transfer = transfer});

	branch->flow = flow;
	branch->call.flow = &branch->flow;
	requests_sent++;
}

struct call *fanout_calls(const struct fanout *fanout)
{
	return fanout->count ? &fanout->branches[0].call : NULL;
}

int fanout_run(struct fanout *fanout)
{
	return calls_run(fanout_calls(fanout));
}
