/* Encodes, sends, receives and decodes whole messages. */
#include "server/net/exchange.h"

#define PEER_REPLY_BYTES_MAX (2 * KIB)

int exchange_reply(struct stream *stream, struct frame frame, union reply *reply,
		   struct blob payload)
{
	struct codec body;

	codec_init_encoder(&body, FRAME_BODY_BYTES_MAX);
	if (frame.status == 0)
		codec_reply(&body, frame.operation, reply);
	frame.flags = 0;

	int error = body.error;

	if (!error && stream->is_local && frame.operation == OP_PROVE && frame.status == 0)
		error = stream_share(stream, frame, codec_output(&body));
	else if (!error)
		error = stream_send(stream, frame, codec_output(&body), payload);
	codec_fini(&body);
	return error;
}

int exchange_request(struct stream *stream, struct request *request, struct blob payload)
{
	struct frame frame = {.operation = (uint16_t)request->operation};
	struct codec body;

	codec_init_encoder(&body, FRAME_BODY_BYTES_MAX);
	codec_request(&body, request);

	int error =
		body.error ? body.error : stream_send(stream, frame, codec_output(&body), payload);
	codec_fini(&body);
	return error;
}

int exchange_await_reply(struct stream *stream, uint32_t operation, union reply *reply,
			 struct frame *answer)
{
	uint8_t small_body[PEER_REPLY_BYTES_MAX];
	bool has_blob = operation_returns_blob(operation);
	void *body = has_blob ? (void *)reply->bytes.data : small_body;
	size_t capacity = has_blob ? reply->bytes.bytes : sizeof(small_body);
	struct codec decoder;
	int error = stream_receive_header(stream, answer);

	if (error)
		return error;
	if (answer->operation != operation || answer->body_bytes > capacity ||
	    answer->payload_bytes != 0)
		return -EBADMSG;
	error = stream_receive(stream, body, answer->body_bytes);
	if (error || answer->status != 0)
		return error;
	codec_init_decoder(&decoder, (struct blob){body, answer->body_bytes});
	codec_reply(&decoder, operation, reply);
	return decoder.error;
}

int exchange_call(struct stream *stream, struct request *request, union reply *reply,
		  struct frame *answer)
{
	int error = exchange_request(stream, request, (struct blob){0});

	return error ? error : exchange_await_reply(stream, request->operation, reply, answer);
}
