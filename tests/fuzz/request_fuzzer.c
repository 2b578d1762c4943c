/* A frame's header and a request's body, as a daemon decodes them. */
#include "layout/wire/frame.h"
#include "layout/wire/messages.h"
#include "tests/fuzz/fuzz.h"

static void describe_request(struct codec *codec, void *request)
{
	codec_request(codec, request);
}

static void check_header(const uint8_t *header)
{
	uint8_t again[FRAME_HEADER_BYTES];
	struct frame frame;

	if (frame_decode(header, &frame) != 0)
		return;
	assert(frame.body_bytes <= FRAME_BODY_BYTES_MAX && frame.status <= 0);
	frame_encode(&frame, again);
	assert(memcmp(header, again, sizeof(again)) == 0);
}

static void check_regions(struct blob description)
{
	struct codec list;

	for (codec_init_decoder(&list, description); codec_has_more(&list);) {
		struct extent extent;

		codec_extent(&list, &extent);
		assert(list.error || extent.bytes <= FILE_BYTES_MAX - extent.object_offset);
	}
}

static void check_repairs(struct blob repairs)
{
	struct codec decoder;

	for (codec_init_decoder(&decoder, repairs); codec_has_more(&decoder);)
		codec_repair(&decoder, &(struct repair){0});
}

/* The first byte is the operation. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	if (bytes == 0)
		return 0;
	if (bytes >= FRAME_HEADER_BYTES)
		check_header(data);

	struct change_request changes[2];
	struct request request = {data[0]}, again = {data[0]};

	request.change = &changes[0];
	again.change = &changes[1];
	if (!check_round_trip((struct blob){data + 1, bytes - 1}, describe_request, &request,
			      &again))
		return 0;
	if (request.operation == OP_WRITE && request.transfer.kind == TRANSFER_LIST)
		check_regions(request.transfer.description);
	if (request.operation == OP_REPAIR)
		check_repairs(request.repairs);
	return 0;
}
