/* Sparse files: allocating, punching, and finding data and holes. */
#include "client_lib/files/file.h"
#include "client_lib/files/size_updates.h"
#include "client_lib/inodes/writes.h"
#include "client_lib/io/fanout.h"
#include "client_lib/io/write_behind.h"
#include "common/base/failure.h"

static int allocate_objects(struct open_inode *file, const struct inode *latest, bool punch,
			    struct span range)
{
	struct fanout fanout;
	int error = fanout_init(&fanout, file, latest, latest->object_bound);

	if (error)
		return error;
	for (uint32_t i = 0; i < latest->object_bound; i++) {
		uint64_t start = striping_bytes_below(&latest->striping, i, range.start);
		uint64_t end = striping_bytes_below(&latest->striping, i, range.end);
		struct allocate_request request = {
			latest->epoch,
			{start, end - start},
			punch,
			striping_bytes_below(&latest->striping, i, latest->size)};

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
	struct inode latest;
	int error = open_inode_refresh(file, &latest); /* others may have made objects to punch */

	while (!error) {
		error = writes_prepare(file, punch ? 0 : range.end, &latest);
		if (!error)
			error = allocate_objects(file, &latest, punch, range);
		if (error != STATUS_OLD_EPOCH)
			break;
		error = writes_catch_up(file, latest.epoch);
	}
	if (!error && flags == 0)
		writes_note_end(file, latest.epoch, range.end);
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

	int published = size_updates_publish(file->inode);
	return error ? error : published;
}

/* The least answer of all objects. Those past the bound are holes throughout. */
static int64_t seek_objects(struct open_inode *file, const struct inode *latest, uint64_t offset,
			    bool hole)
{
	const struct striping *striping = &latest->striping;
	uint64_t least = latest->size;
	struct fanout fanout;
	int error = fanout_init(&fanout, file, latest, latest->object_bound);

	if (error)
		return error;
	for (uint32_t i = 0; i < striping->object_count; i++) {
		uint64_t from = striping_bytes_below(striping, i, offset);

		if (i < latest->object_bound)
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
	struct inode latest;

	failure_clear();

	int error = write_behind_drain(file);
	if (!error)
		error = open_inode_refresh(file, &latest);
	if (error)
		return error;
	if (offset >= latest.size)
		return -ENXIO;

	int64_t found = seek_objects(file, &latest, offset, hole);
	return !hole && found == (int64_t)latest.size ? -ENXIO : found;
}

int64_t weft_next_data(struct weft_file *file, uint64_t offset)
{
	return seek(file->inode, offset, false);
}

int64_t weft_next_hole(struct weft_file *file, uint64_t offset)
{
	return seek(file->inode, offset, true);
}
