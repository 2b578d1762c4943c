/* Sparse files: allocating, punching, and finding data and holes. */
#include "client_lib/files/file.h"
#include "client_lib/files/size_updates.h"
#include "client_lib/inodes/writes.h"
#include "client_lib/io/fanout.h"
#include "client_lib/io/write_behind.h"
#include "common/base/failure.h"

static int allocate_objects(struct open_inode *file, const struct inode *facts, unsigned flags,
			    struct span range)
{
	uint64_t size = flags == 0 ? MAX(facts->size, range.end) : facts->size;
	struct fanout fanout;
	int error = fanout_init(&fanout, file, facts, facts->object_bound);

	if (error)
		return error;
	for (uint32_t i = 0; i < facts->object_bound; i++) {
		uint64_t start = striping_bytes_below(&facts->striping, i, range.start);
		uint64_t end = striping_bytes_below(&facts->striping, i, range.end);
		struct allocate_request request = {facts->epoch,
						   {start, end - start},
						   flags & WEFT_ALLOCATE_PUNCH,
						   striping_bytes_below(&facts->striping, i, size)};

		if (start < end)
			fanout_add(&fanout, i, (struct request){OP_ALLOCATE, .allocate = request});
	}
	error = fanout_run(&fanout);
	fanout_fini(&fanout);
	return error;
}

static int allocate(struct open_inode *file, unsigned flags, struct span range)
{
	bool punch = flags & WEFT_ALLOCATE_PUNCH;
	struct inode facts;
	int error = writes_refresh(file, &facts); /* others may have made objects to punch */

	while (!error) {
		error = writes_prepare(file, punch ? 0 : range.end, &facts);
		if (!error)
			error = allocate_objects(file, &facts, flags, range);
		if (error != STATUS_OLD_EPOCH)
			break;
		error = writes_catch_up(file, facts.epoch);
	}
	if (!error && flags == 0)
		writes_note_end(file, facts.epoch, range.end);
	return error;
}

int weft_allocate(struct weft_file *file, unsigned flags, uint64_t offset, uint64_t bytes)
{
	failure_clear();
	if (!(file->access & ACCESS_WRITE))
		return -EBADF;
	if (bytes == 0 || (flags & ~(WEFT_ALLOCATE_KEEP_SIZE | WEFT_ALLOCATE_PUNCH)))
		return -EINVAL;
	if (!range_fits(offset, bytes))
		return -EFBIG;

	int error = write_behind_drain(file->inode);
	if (error)
		return error;
	writes_stamp(file->inode);
	error = allocate(file->inode, flags, (struct span){offset, offset + bytes});

	int published = reports_publish(file->inode);
	return error ? error : published;
}

/* The least answer of all objects. Those past the bound are holes throughout. */
static int64_t seek_objects(struct open_inode *file, const struct inode *facts, uint64_t offset,
			    bool hole)
{
	const struct striping *striping = &facts->striping;
	uint64_t least = facts->size;
	struct fanout fanout;
	int error = fanout_init(&fanout, file, facts, facts->object_bound);

	if (error)
		return error;
	for (uint32_t i = 0; i < striping->object_count; i++) {
		uint64_t from = striping_bytes_below(striping, i, offset);

		if (i < facts->object_bound)
			fanout_add(&fanout, i, (struct request){OP_SEEK, .seek = {from, hole}});
		else if (hole)
			least = MIN(least, striping_file_offset(striping, i, from));
	}
	error = fanout_run(&fanout);
	for (uint32_t i = 0; i < fanout.count && !error; i++)
		least = MIN(least,
			    striping_file_offset(striping, i,
						 (uint64_t)fanout.branches[i].call.reply.number));
	fanout_fini(&fanout);
	return error ? error : (int64_t)least;
}

static int64_t seek(struct open_inode *file, uint64_t offset, bool hole)
{
	struct inode facts;

	failure_clear();

	int error = write_behind_drain(file);
	if (!error)
		error = writes_refresh(file, &facts);
	if (error)
		return error;
	if (offset >= facts.size)
		return -ENXIO;

	int64_t found = seek_objects(file, &facts, offset, hole);
	return !hole && found == (int64_t)facts.size ? -ENXIO : found;
}

int64_t weft_next_data(struct weft_file *file, uint64_t offset)
{
	return seek(file->inode, offset, false);
}

int64_t weft_next_hole(struct weft_file *file, uint64_t offset)
{
	return seek(file->inode, offset, true);
}
