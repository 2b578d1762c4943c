/* Sends a daemon reads and writes that the library never would, and prints how each is answered.
 * The file must have one object. The last six are well formed, and write 8 bytes at 16, 24
 * and 32. */
#include "client_lib/files/file.h"
#include "client_lib/net/call.h"
#include "client_lib/net/flow.h"
#include "layout/wire/frame.h"
#include "tests/unit/malformed_descriptions.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

#define PAYLOAD_BYTES 8

static struct weft *client;
static struct inode inode;

/* The request's own encoder would refuse some of these values. */
static void encode_unchecked(struct codec *body, struct transfer_request transfer)
{
	codec_fini(body);
	codec_init_encoder(body, FRAME_BODY_BYTES_MAX);
	codec_u64(body, &inode.number);
	codec_u64(body, &inode.epoch);
	codec_u32(body, &transfer.kind);
	codec_u64(body, &transfer.offset);
	codec_u64(body, &transfer.bytes);
	if (transfer.kind != TRANSFER_CONTIGUOUS)
		codec_blob(body, &transfer.description);
	if (transfer.kind == TRANSFER_DATATYPE)
		codec_striping(body, &inode.striping);
	else
		codec_optional_striping(body, &inode.striping);
	codec_u32(body, &transfer.object);
}

static void try_operation(const char *fault, uint32_t operation, struct transfer_request transfer)
{
	char data[] = "replaced";
	struct memory memory = {.base = (uintptr_t)data};
	struct flow flow = {&memory, PAYLOAD_BYTES, &(struct span){0, PAYLOAD_BYTES}};
	struct call call;

	if (pattern_bytes(PAYLOAD_BYTES, &memory.pattern))
		errx(1, "out of memory");
	call_init(&call, client, inode.striping.first_target, (struct request){operation});
	encode_unchecked(&call.body, transfer);
	call.flow = &flow;

	int error = calls_run(&call);

	printf("%s, %s: %s\n", operation_name(operation), fault,
	       error ? strerrorname_np(-error) : "done");
	call_fini(&call);
	flow_fini(&flow);
	pattern_free(&memory.pattern);
}

static void try_both(const char *fault, struct transfer_request transfer)
{
	try_operation(fault, OP_READ, transfer);
	try_operation(fault, OP_WRITE, transfer);
}

static void try_described(struct malformed_description numbers, struct transfer_request transfer)
{
	struct codec description;

	codec_init_encoder(&description, DESCRIPTION_BYTES_MAX);
	malformed_description_encode(&description, numbers);
	transfer.description = codec_output(&description);
	try_both(numbers.fault, transfer);
	codec_fini(&description);
}

static void try_bad_datatypes(void)
{
	struct transfer_request typed = {.kind = TRANSFER_DATATYPE, .bytes = PAYLOAD_BYTES};
	struct malformed_description sound = {"", NUMBERS(0, SHAPE_BYTES, PAYLOAD_BYTES)};

	for (size_t i = 0; i < ARRAY_LENGTH(malformed_descriptions); i++)
		try_described(malformed_descriptions[i], typed);

	sound.fault = "range past the type's end";
	typed.offset = 1;
	try_described(sound, typed);
	sound.fault = "range overflows";
	typed.offset = UINT64_MAX - 3;
	try_described(sound, typed);
	sound.fault = "no such object";
	typed.offset = 0;
	typed.object = 1;
	try_described(sound, typed);
}

/* In each, a sound region comes first, which must not be written either. */
static void try_bad_lists(void)
{
	static const struct malformed_description lists[] = {
		{"region past the largest file", NUMBERS(0, 4, FILE_BYTES_MAX - 1, 4)},
		{"region overflows", NUMBERS(0, 4, UINT64_MAX - 1, 4)},
		{"total overflows", NUMBERS(0, 4, 0, FILE_BYTES_MAX, 0, FILE_BYTES_MAX, 0, 6)},
		{"half a region", NUMBERS(0, 8, 100)},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
		try_described(lists[i], (struct transfer_request){.kind = TRANSFER_LIST});
}

/* These show that the others are refused for their faults, not for how they are encoded. */
static void try_well_formed(void)
{
	struct malformed_description list = {"well formed", NUMBERS(24, PAYLOAD_BYTES)};
	struct malformed_description type = {"well formed",
					     NUMBERS(ZIGZAG(32), SHAPE_BYTES, PAYLOAD_BYTES)};

	try_both("well formed", (struct transfer_request){.offset = 16, .bytes = PAYLOAD_BYTES});
	try_described(list, (struct transfer_request){.kind = TRANSFER_LIST});
	try_described(type,
		      (struct transfer_request){.kind = TRANSFER_DATATYPE, .bytes = PAYLOAD_BYTES});
}

int main(int argc, char **argv)
{
	struct weft_file *file;

	if (argc != 3)
		errx(2, "usage: bad_requests STORE PATH");
	if (weft_connect(argv[1], NULL, &client) ||
	    weft_open(client, argv[2], O_RDWR, 0, NULL, &file))
		errx(1, "cannot open %s", argv[2]);
	inode = open_inode_latest(file->inode);

	try_bad_datatypes();
	try_bad_lists();
	try_both("unknown kind", (struct transfer_request){.kind = 9, .bytes = PAYLOAD_BYTES});
	try_both("offset past the largest file",
		 (struct transfer_request){.offset = FILE_BYTES_MAX - 3, .bytes = PAYLOAD_BYTES});
	try_both("offset overflows",
		 (struct transfer_request){.offset = UINT64_MAX - 3, .bytes = PAYLOAD_BYTES});
	try_operation("payload too short", OP_WRITE,
		      (struct transfer_request){.offset = 100, .bytes = PAYLOAD_BYTES + 1});
	try_well_formed();

	int error = weft_close(file);

	weft_disconnect(client);
	return error != 0;
}
