/* Runs a transfer: settles its path, holds the lock that it needs, and traces it. */
#include "engine/data/transfer.h"

#include "engine/data/external32.h"
#include "engine/data/lock.h"
#include "engine/data/paths.h"
#include "engine/error.h"
#include "engine/trace.h"

static const char *const path_names[] = {
	[PATH_CONTIGUOUS] = "contiguous",     [PATH_POSIX] = "posix",
	[PATH_CLASSIC_LIST] = "classic-list", [PATH_LIST] = "list",
	[PATH_DATATYPE] = "datatype",         [PATH_COMBINED] = "combined",
};

static void settle_path(struct transfer *transfer)
{
	const struct span *span = &transfer->span;
	bool packed = !span->memory_type || transfer->representation == EXTERNAL32;

	if (packed && datatype_is_dense(transfer->filetype))
		transfer->path = PATH_CONTIGUOUS;
	else if (transfer->path == PATH_DATATYPE &&
		 weft_view_sendable(&transfer->view, span->stream_offset, span->bytes) == 0)
		transfer->path = PATH_LIST;
}

/* A range of the file that holds every byte of the transfer. */
static int find_bounds(const struct transfer *transfer, struct weft_region *bounds)
{
	const struct weft_type_info *info = &transfer->filetype->info;
	uint64_t first = transfer->span.stream_offset, last = first + transfer->span.bytes - 1;
	bool ascends =
		(info->flags & WEFT_TYPE_ASCENDING) &&
		(info->true_extent <= info->extent || first / info->size == last / info->size);

	if (!ascends) { /* then whole tiles, each of which starts with its lowest byte */
		first -= first % info->size;
		last -= last % info->size;
	}

	int64_t start = weft_view_file_offset(&transfer->view, first);
	int64_t end = start < 0 ? start : weft_view_file_offset(&transfer->view, last);

	if (end < 0)
		return error_from_weft(end);
	bounds->offset = start;
	bounds->bytes = MIN((uint64_t)(end - start) + (ascends ? 1 : info->true_extent),
			    (uint64_t)(INT64_MAX - start));
	return MPI_SUCCESS;
}

static int move(struct transfer *transfer)
{
	if (transfer->representation == EXTERNAL32)
		return external32_move(transfer);

	int error = paths_move(transfer, &transfer->span, &transfer->file_bytes);
	transfer->memory_bytes = transfer->file_bytes;
	return error;
}

static int move_atomically(struct transfer *transfer)
{
	struct weft_region bounds = {0};
	int error = find_bounds(transfer, &bounds);

	if (!error)
		error = lock_range(transfer->file, transfer->direction, bounds);
	return error ? error : unlock_range(transfer->file, bounds, move(transfer));
}

static int check_and_move(struct transfer *transfer)
{
	const struct span *span = &transfer->span;

	if (span->bytes > INT64_MAX - span->stream_offset)
		return error_set(MPI_ERR_ARG, "the data would end beyond 2^63 bytes");
	settle_path(transfer);
	return transfer->atomic ? move_atomically(transfer) : move(transfer);
}

int transfer_copy(struct transfer *transfer, char *packed, uint64_t packed_bytes)
{
	transfer->path = PATH_COMBINED;
	transfer->packed = packed;
	transfer->packed_bytes = packed_bytes;
	return packed_bytes ? move(transfer) : MPI_SUCCESS;
}

void transfer_trace(const struct transfer *transfer, uint64_t requests, int error)
{
	trace_print(&(struct trace){
		.call = transfer->call,
		.name = transfer->file->name,
		.path = transfer->span.bytes || requests ? path_names[transfer->path] : NULL,
		.requests = requests,
		.bytes = transfer->file_bytes,
		.error = error,
	});
}

int transfer_run(struct transfer *transfer)
{
	uint64_t requests_before = weft_requests_sent();
	int error = transfer->span.bytes ? check_and_move(transfer) : MPI_SUCCESS;

	transfer_trace(transfer, weft_requests_sent() - requests_before, error);
	return error;
}

void transfer_fini(struct transfer *transfer)
{
	datatype_release(transfer->filetype);
	datatype_release(transfer->memory_type);
	signature_fini(&transfer->signature);
}
