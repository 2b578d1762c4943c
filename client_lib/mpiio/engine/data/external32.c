/* Walks the data's signature, converting through a buffer of file bytes. */
#include "engine/data/external32.h"

#include "engine/data/paths.h"
#include "engine/error.h"

#define PIECE_BYTES_MAX (4 << 20)
#define PACKED_BYTES_MAX (16 << 10)

struct conversion {
	struct transfer *transfer;
	int error;
	char *buffer; /* holds the view's stream from transfer->file_bytes on */
	uint64_t capacity;
	uint64_t used;      /* of the buffer: encoded so far, or decoded so far */
	uint64_t available; /* of the buffer: room to encode into, or bytes that were read */
	uint64_t memory_offset;
	char packed[PACKED_BYTES_MAX];
};

static int move_piece(struct conversion *conversion, uint64_t bytes, uint64_t *moved)
{
	struct transfer *transfer = conversion->transfer;
	struct span span = {
		.buffer = conversion->buffer,
		.stream_offset = transfer->span.stream_offset + transfer->file_bytes,
		.bytes = bytes,
	};

	return bytes ? paths_move(transfer, &span, moved) : MPI_SUCCESS;
}

/* Writes out or discards the used part of the buffer, and makes the next one ready. */
static int turn_piece(struct conversion *conversion)
{
	struct transfer *transfer = conversion->transfer;

	if (transfer->direction == WRITE) {
		int error = move_piece(conversion, conversion->used, &(uint64_t){0});

		if (error)
			return error;
	}
	transfer->file_bytes += conversion->used;
	transfer->memory_bytes = conversion->memory_offset;
	conversion->used = 0;

	uint64_t next = MIN(conversion->capacity, transfer->span.bytes - transfer->file_bytes);

	conversion->available = transfer->direction == WRITE ? next : 0;
	if (transfer->direction == WRITE)
		return MPI_SUCCESS;
	return move_piece(conversion, next, &conversion->available);
}

static int convert_numbers(struct conversion *conversion, const struct number *number,
			   uint64_t count)
{
	const struct span *span = &conversion->transfer->span;
	const struct weft_type *type = span->memory_type;
	uint64_t offset = conversion->memory_offset, bytes = count * number->native_bytes;
	char *native = type ? conversion->packed : span->buffer + offset;
	char *external = conversion->buffer + conversion->used;
	int result = 0;

	if (conversion->transfer->direction == READ) {
		number_decode(number, count, external, native);
		if (type)
			result = weft_type_unpack(type, span->buffer, offset, bytes, native);
		return error_from_weft(result);
	}
	if (type)
		result = weft_type_pack(type, span->buffer, offset, bytes, native);
	return result < 0 ? error_from_weft(result)
			  : number_encode(number, count, native, external);
}

static bool visit_run(void *context, const struct number *number, uint64_t count)
{
	struct conversion *conversion = context;

	while (count > 0) {
		if (conversion->available - conversion->used < number->external_bytes)
			conversion->error = turn_piece(conversion);

		uint64_t room = (conversion->available - conversion->used) / number->external_bytes;
		uint64_t now = MIN(MIN(count, room), PACKED_BYTES_MAX / number->native_bytes);

		if (conversion->error || now == 0)
			return false;
		conversion->error = convert_numbers(conversion, number, now);
		if (conversion->error)
			return false;
		conversion->used += now * number->external_bytes;
		conversion->memory_offset += now * number->native_bytes;
		count -= now;
	}
	return true;
}

int external32_move(struct transfer *transfer)
{
	struct conversion conversion = {
		.transfer = transfer,
		.capacity = MIN(transfer->span.bytes, PIECE_BYTES_MAX),
	};

	conversion.buffer = malloc(conversion.capacity);
	if (!conversion.buffer)
		return error_no_memory();
	if (signature_walk(&transfer->signature, visit_run, &conversion))
		conversion.error = turn_piece(&conversion);
	free(conversion.buffer);
	return conversion.error;
}
