/* Reading, writing and syncing, and sparse files. */
#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "fuse/direct_writes.h"
#include "fuse/handlers.h"
#include "fuse/held.h"
#include "fuse/held_appends.h"
#include "fuse/held_files.h"
#include "fuse/pages.h"
#include "fuse/set_id.h"

#include <stdlib.h>
#include <unistd.h>

#define ANNOUNCEMENT_US 50000 /* half of the time for which the home remembers one */

static void reply_data(void *request, const struct iovec *parts, int count)
{
	fuse_reply_iov(request, parts, count);
}

static int read_uncached(fuse_req_t request, struct weft_file *file, size_t bytes, uint64_t offset)
{
	void *buffer = buffer_new(bytes);
	int64_t result = buffer ? weft_read(file, buffer, bytes, offset) : -ENOMEM;

	if (result >= 0)
		fuse_reply_buf(request, buffer, (size_t)result);
	free(buffer);
	return (int)MIN(result, 0);
}

/* For a read through its cache, the kernel has asked for the attributes itself. A read that fills
 * a map's pages names no lock owner. It has them locked, so it must not wait for them to go. */
static int catch_up(struct handle *handle, const struct fuse_file_info *info)
{
	struct inode inode;
	int error = nodes_get(handle->number, &inode, &(double){0});
	uint64_t lease = nodes_lease(handle->number);

	if (lease == 0 || lease != handle->read_lease)
		open_inodes_outdate(mount.client, handle->number);
	handle->read_lease = lease;
	if (!error && info->lock_owner)
		pages_catch_up(&inode, handle->file);
	return error;
}

static bool read_contents(fuse_req_t request, const struct handle *handle, size_t bytes,
			  uint64_t offset)
{
	const struct contents *contents = handle->contents;

	if (!contents || !nodes_is_unchanged_since(handle->number, contents->asked))
		return false;
	offset = MIN(offset, contents->bytes);
	fuse_reply_buf(request, (const char *)contents->data + offset,
		       MIN(bytes, contents->bytes - offset));
	return true;
}

static void on_read(fuse_req_t request, fuse_ino_t number, size_t bytes, off_t offset,
		    struct fuse_file_info *info)
{
	struct handle *handle = handle_of(info);
	struct weft_file *file = handle->file;

	request_begin(request);
	if (handle->direct && !mount.maps_direct_files)
		pages_write_back_maps(number);

	int error = handle->direct ? catch_up(handle, info) : 0;

	if (!error && (info->flags & O_DIRECT))
		error = read_uncached(request, file, bytes, (uint64_t)offset);
	else if (!error && !read_contents(request, handle, bytes, (uint64_t)offset))
		error = read_ahead_read(file, (uint64_t)offset, bytes, reply_data, request);
	if (error)
		reply_status(request, error);
}

/* Delivers the writes so far, has other mounts stop caching the file, and asks to hold writes back.
 */
static int announce(struct handle *handle, enum held_writes wish)
{
	struct open_inode *file = file_inode(handle->file);
	struct asked asked = nodes_ask(handle->number);
	uint32_t leases;
	int error = size_updates_announce(file, wish, &leases);

	nodes_put_write_lease(file, leases, asked);
	if (!error && !(leases & CACHE_WRITES))
		handle->announced_until_us = asked.time_us + ANNOUNCEMENT_US;
	return error;
}

static int begin_write(struct handle *handle)
{
	return handle_may_hold_back(handle) || clock_us() < handle->announced_until_us
		       ? 0
		       : announce(handle, HOLDS_WRITES);
}

/* A recall clears the lease and then delivers, so either it or this sees the write. The home's
 * answer may show set-id bits that are new. */
static int end_write(fuse_req_t request, const struct fuse_file_info *info)
{
	struct handle *handle = handle_of(info);
	bool is_page = info->writepage;

	if (handle_may_hold_back(handle))
		return 0;

	/* An append has told the home already. */
	int error = handle->direct && !is_page && (info->flags & O_APPEND)
			    ? 0
			    : announce(handle, HOLDS_WRITES);

	if (!error && !is_page)
		error = file_take_failure(handle->file, false);
	return error || is_page ? error : set_id_clear(request, file_inode(handle->file));
}

/* These return how many bytes they have written, or a negative errno. */
static int64_t write_cached(struct weft_file *file, const char *data, size_t bytes, uint64_t offset,
			    int flags)
{
	if ((flags & O_DIRECT) || mount.is_ending)
		return weft_write(file, data, bytes, offset);

	int error = write_behind_add(file_inode(file), data, bytes, offset);

	return error ? error : (int64_t)bytes;
}

/* Before Linux 6.6, a page that a map has dirtied would later be written over a direct write. */
static void write_back_maps_at(uint64_t number, uint64_t offset, size_t bytes)
{
	if (!mount.maps_direct_files && nodes_count_use(number, USE_MAPPABLE, 0) > 0)
		kernel_forget_pages(number, offset, bytes);
}

/* An append ignores the kernel's offset, which knows nothing of other mounts. */
static int64_t write_direct(struct weft_file *file, const char *data, size_t bytes, uint64_t offset,
			    int flags)
{
	uint64_t number = open_inode_number(file_inode(file)), start = offset;

	write_back_maps_at(number, start, bytes);

	struct direct_write write = {number, offset, {data, flags & O_APPEND ? 0 : bytes}};
	int64_t result = direct_writes_begin(&write);

	if (result)
		return result;
	result = flags & O_APPEND ? append_write(file, data, bytes, &offset)
				  : write_cached(file, data, bytes, offset, flags);
	start = MIN(start, offset);
	pages_note_direct_write(number, start, offset + bytes - start);
	direct_writes_end(&write);

	int error = result >= 0 && (flags & O_DSYNC) ? weft_fsync(file) : 0;

	return error ? error : result;
}

/* A handle's first append is often its only one. */
static int ask_for_end(struct handle *handle)
{
	uint64_t now_us = clock_us(), asked_us = handle->end_asked_us;

	if (nodes_may_hold_appends(file_inode(handle->file)) || now_us < asked_us + ANNOUNCEMENT_US)
		return 0;
	handle->end_asked_us = asked_us ? now_us : 1;
	return asked_us ? announce(handle, HOLDS_APPENDS) : 0;
}

/* These two return 1 if they hold the write back, 0 if not, or a negative errno. */
static int hold_append(struct handle *handle, struct blob data, uint64_t kernel_offset)
{
	uint64_t offset;
	int result = file_take_failure(handle->file, false);

	if (result == 0)
		result = ask_for_end(handle);
	if (result || !nodes_may_hold_appends(file_inode(handle->file)))
		return result;
	write_back_maps_at(handle->number, kernel_offset, data.bytes);
	result = held_appends_add(handle, data, &offset);
	if (result > 0)
		pages_note_direct_write(handle->number, MIN(kernel_offset, offset),
					offset + data.bytes - MIN(kernel_offset, offset));
	return result;
}

static int hold(struct blob data, uint64_t offset, const struct fuse_file_info *info)
{
	struct handle *handle = handle_of(info);
	int result = held_files_write(handle->number, data, offset, info);

	if (result == 0 && handle->direct && !info->writepage &&
	    data.bytes < SMALL_FILE_BYTES_MAX &&
	    (info->flags & (O_APPEND | O_DIRECT | O_DSYNC)) == O_APPEND)
		result = hold_append(handle, data, offset);
	return result ? result : held_deliver(handle->number, HELD_APPENDS, DELIVERY_FOR_WRITE);
}

static void write_through_library(fuse_req_t request, const char *data, size_t bytes, off_t offset,
				  struct fuse_file_info *info)
{
	struct handle *handle = handle_of(info);
	struct open_inode *inode = file_inode(handle->file);

	/* A page being written back has no writer to tell of an earlier failure. */
	int64_t result = info->writepage ? 0 : file_take_failure(handle->file, false);

	if (result == 0)
		result = begin_write(handle);
	if (result == 0 && !info->writepage)
		result = set_id_clear(request, inode);
	if (result == 0 && info->writepage)
		result = direct_writes_store_pages(handle->file, (struct blob){data, bytes},
						   (uint64_t)offset, write_cached);
	else if (result == 0 && handle->direct)
		result = write_direct(handle->file, data, bytes, (uint64_t)offset, info->flags);
	else if (result == 0)
		result = write_cached(handle->file, data, bytes, (uint64_t)offset, info->flags);

	int error = result < 0 ? (int)result : end_write(request, info);

	if (error) {
		reply_status(request, error);
		return;
	}
	/* The writer goes on while the data is sent, and may close the file at once. */
	open_inode_hold(inode);
	fuse_reply_write(request, (size_t)result);
	write_behind_push(inode);
	open_inode_put(inode);
}

static void on_write(fuse_req_t request, fuse_ino_t number, const char *data, size_t bytes,
		     off_t offset, struct fuse_file_info *info)
{
	(void)number;
	request_begin(request);

	int result = hold((struct blob){data, bytes}, (uint64_t)offset, info);

	if (result < 0)
		reply_status(request, result);
	else if (result > 0)
		fuse_reply_write(request, bytes);
	else
		write_through_library(request, data, bytes, offset, info);
}

static void on_fsync(fuse_req_t request, fuse_ino_t number, int data_only,
		     struct fuse_file_info *info)
{
	(void)number;
	(void)data_only;
	request_begin(request);
	reply_status(request, weft_fsync(handle_of(info)->file));
}

static int allocate(struct weft_file *file, int mode, uint64_t offset, uint64_t bytes)
{
	int error = 0;

	if (mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE))
		return -EOPNOTSUPP;
	if (mode & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE))
		error = weft_allocate(file, WEFT_ALLOCATE_PUNCH, offset, bytes);
	if (error || (mode & FALLOC_FL_PUNCH_HOLE))
		return error;
	return weft_allocate(file, mode & FALLOC_FL_KEEP_SIZE ? WEFT_ALLOCATE_KEEP_SIZE : 0, offset,
			     bytes);
}

static void on_fallocate(fuse_req_t request, fuse_ino_t number, int mode, off_t offset, off_t bytes,
			 struct fuse_file_info *info)
{
	struct weft_file *file = handle_of(info)->file;

	request_begin(request);

	int error = begin_write(handle_of(info));

	if (!error)
		error = set_id_clear(request, file_inode(file));
	if (!error)
		error = allocate(file, mode, (uint64_t)offset, (uint64_t)bytes);
	nodes_outdate(number);
	reply_status(request, error);
}

#ifdef HAVE_FUSE_LSEEK /* without it, the kernel says that a file has no holes */
static void on_lseek(fuse_req_t request, fuse_ino_t number, off_t offset, int whence,
		     struct fuse_file_info *info)
{
	struct handle *handle = handle_of(info);

	request_begin(request);
	pages_write_back_maps(number); /* they may have filled a hole */

	int64_t found = whence == SEEK_DATA ? weft_next_data(handle->file, (uint64_t)offset)
					    : weft_next_hole(handle->file, (uint64_t)offset);
	if (found < 0)
		reply_status(request, (int)found);
	else
		fuse_reply_lseek(request, found);
}
#endif

void data_add_handlers(struct fuse_lowlevel_ops *table)
{
	table->read = on_read;
	table->write = on_write;
	table->fsync = on_fsync;
	table->fallocate = on_fallocate;
#ifdef HAVE_FUSE_LSEEK
	table->lseek = on_lseek;
#endif
}
