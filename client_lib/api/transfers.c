/* The public reads and writes: each form is described once, and then run or started. */
#include "client_lib/api/types.h"
#include "client_lib/files/file.h"
#include "client_lib/files/requests.h"
#include "client_lib/inodes/writes.h"
#include "client_lib/io/transfer.h"
#include "client_lib/io/write_behind.h"
#include "common/base/failure.h"

#define READING false
#define WRITING true

/* Runs a transfer, or starts it if request is not NULL, and ends it in any case. */
static int64_t launch(struct weft_file *file, struct transfer *transfer, int error,
		      struct weft_request **request)
{
	int64_t result = error;

	if (!result && !(file->access & (transfer->writing ? ACCESS_WRITE : ACCESS_READ)))
		result = failure(-EBADF, "the file is not open for %s",
				 transfer->writing ? "writing" : "reading");
	if (!result)
		result = write_behind_drain(file->inode);
	if (!result && transfer->writing && transfer->bytes > 0)
		writes_stamp(file->inode);
	if (!result)
		result = request ? request_start(file, transfer, request) : transfer_run(transfer);
	transfer_fini(transfer);
	return result;
}

static int64_t contiguous(struct weft_file *file, bool writing, const void *buffer, uint64_t bytes,
			  uint64_t offset, struct weft_request **request)
{
	struct transfer transfer;

	failure_clear();
	return launch(
		file, &transfer,
		transfer_init_contiguous(&transfer, file->inode, writing, buffer, bytes, offset),
		request);
}

struct lists {
	const struct iovec *memory;
	size_t memory_count;
	const struct weft_region *regions;
	size_t region_count;
};

static int describe_lists(struct transfer *transfer, struct lists lists)
{
	struct list_builder builder = {0};

	for (size_t i = 0; i < lists.memory_count; i++)
		list_add_bytes(&builder, (int64_t)(uintptr_t)lists.memory[i].iov_base,
			       lists.memory[i].iov_len);

	int error = list_finish(&builder, &transfer->memory.pattern);

	for (size_t i = 0; i < lists.region_count && !error; i++) {
		if (!range_fits(lists.regions[i].offset, lists.regions[i].bytes))
			builder.error = -EOVERFLOW;
		list_add_bytes(&builder, (int64_t)lists.regions[i].offset, lists.regions[i].bytes);
	}
	if (!error)
		error = list_finish(&builder, &transfer->pattern);
	if (error == -EOVERFLOW)
		return failure(error, "a region, or the sum of all, ends past 2^63 - 1 bytes");
	if (error)
		return error;
	transfer->bytes = transfer->pattern.shape->bytes;
	if (transfer->bytes != transfer->memory.pattern.shape->bytes)
		return failure(-EINVAL, "the memory list holds %ju bytes, but the file list %ju",
			       (uintmax_t)transfer->memory.pattern.shape->bytes,
			       (uintmax_t)transfer->bytes);
	return 0;
}

static int64_t listed(struct weft_file *file, bool writing, struct lists lists,
		      struct weft_request **request)
{
	struct transfer transfer = {file->inode, writing, .kind = TRANSFER_LIST};

	failure_clear();
	return launch(file, &transfer, describe_lists(&transfer, lists), request);
}

struct types {
	const void *buffer;
	uint64_t count;
	const struct weft_type *memory_type;
	const struct weft_view *view;
	uint64_t stream_offset;
};

static int describe_types(struct transfer *transfer, struct types types)
{
	const struct weft_type *type = types.memory_type;
	struct memory *memory = &transfer->memory;
	int error =
		type ? pattern_repeat(types.count, type->extent, type->pattern, &memory->pattern)
		     : pattern_bytes(types.count, &memory->pattern);

	if (error)
		return type_failure(error);
	memory->base = (uintptr_t)types.buffer;
	memory->stream_offset = types.stream_offset;
	transfer->bytes = memory->pattern.shape->bytes;
	return view_tile(types.view, types.stream_offset, transfer->bytes, &transfer->pattern);
}

static int64_t typed(struct weft_file *file, bool writing, struct types types,
		     struct weft_request **request)
{
	struct transfer transfer = {file->inode, writing, .kind = TRANSFER_DATATYPE};

	failure_clear();
	return launch(file, &transfer, describe_types(&transfer, types), request);
}

int64_t weft_read(struct weft_file *file, void *buffer, uint64_t bytes, uint64_t offset)
{
	return contiguous(file, READING, buffer, bytes, offset, NULL);
}

int64_t weft_write(struct weft_file *file, const void *buffer, uint64_t bytes, uint64_t offset)
{
	return contiguous(file, WRITING, buffer, bytes, offset, NULL);
}

int64_t weft_read_list(struct weft_file *file, const struct iovec *memory, size_t memory_count,
		       const struct weft_region *regions, size_t region_count)
{
	return listed(file, READING, (struct lists){memory, memory_count, regions, region_count},
		      NULL);
}

int64_t weft_write_list(struct weft_file *file, const struct iovec *memory, size_t memory_count,
			const struct weft_region *regions, size_t region_count)
{
	return listed(file, WRITING, (struct lists){memory, memory_count, regions, region_count},
		      NULL);
}

int64_t weft_read_typed(struct weft_file *file, void *buffer, uint64_t count,
			const struct weft_type *memory_type, const struct weft_view *view,
			uint64_t stream_offset)
{
	return typed(file, READING, (struct types){buffer, count, memory_type, view, stream_offset},
		     NULL);
}

int64_t weft_write_typed(struct weft_file *file, const void *buffer, uint64_t count,
			 const struct weft_type *memory_type, const struct weft_view *view,
			 uint64_t stream_offset)
{
	return typed(file, WRITING, (struct types){buffer, count, memory_type, view, stream_offset},
		     NULL);
}

int weft_start_read(struct weft_file *file, void *buffer, uint64_t bytes, uint64_t offset,
		    struct weft_request **request)
{
	return (int)contiguous(file, READING, buffer, bytes, offset, request);
}

int weft_start_write(struct weft_file *file, const void *buffer, uint64_t bytes, uint64_t offset,
		     struct weft_request **request)
{
	return (int)contiguous(file, WRITING, buffer, bytes, offset, request);
}

int weft_start_read_list(struct weft_file *file, const struct iovec *memory, size_t memory_count,
			 const struct weft_region *regions, size_t region_count,
			 struct weft_request **request)
{
	return (int)listed(file, READING,
			   (struct lists){memory, memory_count, regions, region_count}, request);
}

int weft_start_write_list(struct weft_file *file, const struct iovec *memory, size_t memory_count,
			  const struct weft_region *regions, size_t region_count,
			  struct weft_request **request)
{
	return (int)listed(file, WRITING,
			   (struct lists){memory, memory_count, regions, region_count}, request);
}

int weft_start_read_typed(struct weft_file *file, void *buffer, uint64_t count,
			  const struct weft_type *memory_type, const struct weft_view *view,
			  uint64_t stream_offset, struct weft_request **request)
{
	return (int)typed(file, READING,
			  (struct types){buffer, count, memory_type, view, stream_offset}, request);
}

int weft_start_write_typed(struct weft_file *file, const void *buffer, uint64_t count,
			   const struct weft_type *memory_type, const struct weft_view *view,
			   uint64_t stream_offset, struct weft_request **request)
{
	return (int)typed(file, WRITING,
			  (struct types){buffer, count, memory_type, view, stream_offset}, request);
}
