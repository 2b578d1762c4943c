/* The mount's requests that carry whole files: DELIVER and FETCH. */
#include "client_lib/files/file.h"
#include "client_lib/files/parts.h"
#include "client_lib/files/placement.h"
#include "client_lib/files/upkeep.h"
#include "client_lib/inodes/writes.h"
#include "client_lib/net/call.h"

int small_files_reserve(struct weft *client, uint64_t part, uint64_t used_up,
			struct reservation_reply *reservation)
{
	union reply reply;
	int error = call_home(client, NULL,
			      (struct request){OP_RESERVE, part, .reserve = {used_up}}, &reply);

	*reservation = reply.reservation;
	return error;
}

int small_files_deliver(struct weft *client, uint64_t part, struct deliver_request deliver,
			struct node_reply *made, struct weft_file **file)
{
	union reply reply;

	deliver.handle = client_next_number(client);

	int error = call_home(client, NULL, (struct request){OP_DELIVER, part, .deliver = deliver},
			      &reply);

	if (error == -EIO || error == -EINTR)
		upkeep_close_later(client, inode_home(part), deliver.handle);
	if (error)
		return error;
	*made = reply.node;
	placement_note(client, made, deliver.contents.bytes);
	error = file_attach(client, deliver.handle, deliver.access, made, file);
	if (!error && deliver.contents.bytes > 0)
		writes_note_delivered((*file)->inode, &reply.delivered.object);
	if (!error && reply.delivered.write_error)
		writes_note_failure((*file)->inode, (int)reply.delivered.write_error);
	return error;
}

/* If the reply is cut short, the home may have the rest open all the same. */
static void take_files(struct weft *client, const struct call *call, uint64_t first_handle,
		       size_t count, fetch_receiver *receive, void *context)
{
	struct codec files;

	codec_init_decoder(&files, call->reply.fetched.files);
	for (uint64_t handle = first_handle; handle < first_handle + count; handle++) {
		struct fetched_file fetched = {0};
		struct weft_file *file;

		codec_fetched_file(&files, &fetched);
		if (files.error)
			upkeep_close_later(client, call->target, handle);
		if (files.error || !fetched.is_open)
			continue;

		struct node_reply opened = {{fetched.inode.number, S_IFREG},
					    true,
					    fetched.inode,
					    .lease = call->reply.fetched.lease};

		if (file_attach(client, handle, ACCESS_READ, &opened, &file) == 0)
			receive(context, file, &fetched);
	}
}

int small_files_fetch(struct weft *client, const uint64_t *numbers, size_t count,
		      fetch_receiver *receive, void *context)
{
	uint64_t first_handle = atomic_fetch_add(&client->last_number, count) + 1;
	struct codec asked;
	struct call call;

	codec_init_encoder(&asked, FRAME_BODY_BYTES_MAX);
	for (size_t i = 0; i < count; i++) {
		codec_u64(&asked, &(uint64_t){first_handle + i});
		codec_u64(&asked, &(uint64_t){numbers[i]});
	}
	call_init(&call, client, inode_home(numbers[0]),
		  (struct request){OP_FETCH, .batch = {codec_output(&asked)}});

	int error = asked.error ? asked.error : calls_run(&call);

	if (error)
		call.reply.fetched = (struct fetched_reply){0};
	if (call.was_sent && error != -ENOSYS)
		take_files(client, &call, first_handle, count, receive, context);
	call_fini(&call);
	codec_fini(&asked);
	return error;
}
