/* Opening and closing files. */
#include "common/base/failure.h"
#include "common/base/log.h"
#include "common/store/unflushed.h"
#include "fuse/entries.h"
#include "fuse/handlers.h"
#include "fuse/pages.h"
#include "fuse/set_id.h"
#include "fuse/spares.h"

#include <stdlib.h>

#define CREATE_TRIES_MAX 64
#define LOOK_AGAIN (-ERESTART)      /* for the kernel, ESTALE; but the directory is not gone */
#define STREAM_BYTES_MIN (64 * MIB) /* smaller files are likelier to be read again */

/* Whatever can be read can be mapped. */
static bool may_use_pages(const struct handle *handle)
{
	return !handle->direct || (file_access(handle->file) & ACCESS_READ);
}

static void count_uses(const struct handle *handle, int change)
{
	uint64_t number = handle->number;

	nodes_count_use(number, USE_OPEN, change);
	if (may_use_pages(handle))
		nodes_count_use(number, USE_CACHED, change);
	if (file_access(handle->file) == (ACCESS_READ | ACCESS_WRITE))
		nodes_count_use(number, USE_MAPPABLE, change);
}

/* Bypassing the page cache is several times faster for a stream. Appends must, or the kernel would
 * split them. Otherwise it must not stand in the way of a map: a file that is open only for writing
 * cannot have one, and recent kernels allow it anyway. */
static bool bypasses_cache(struct weft_file *file, int flags)
{
	if (file_access(file) == ACCESS_READ)
		return mount.maps_direct_files &&
		       open_inode_latest(file_inode(file)).size >= STREAM_BYTES_MIN;
	return (flags & O_APPEND) ||
	       (file_access(file) == ACCESS_WRITE &&
		nodes_count_use(open_inode_number(file_inode(file)), USE_CACHED, 0) == 0);
}

static int handle_new(struct weft_file *file, struct fuse_file_info *info)
{
	struct handle *handle = calloc(1, sizeof(*handle));

	if (!handle) {
		file_close(file);
		return -ENOMEM;
	}
	handle->file = file;
	handle->number = open_inode_number(file_inode(file));
	handle->direct = bypasses_cache(file, info->flags);
	count_uses(handle, 1);
	if (file_access(file) & ACCESS_WRITE)
		unflushed_count_writers(1);
	info->fh = (uintptr_t)handle;
	info->direct_io = handle->direct;
	return 0;
}

static void handle_free(struct handle *handle)
{
	struct open_inode *inode = file_inode(handle->file);
	bool wrote = file_access(handle->file) & ACCESS_WRITE;

	/* No caller waits for this, so none can abandon it. */
	wait_set_abandonment(NULL, NULL);
	count_uses(handle, -1);
	open_inode_hold(inode);

	/* Such as pages that a map wrote back after the last close(2). A ticket ends here. */
	int error = !handle->lent && spares_keep(handle->file) ? 0 : file_close(handle->file);

	if (error)
		log_line("writes to inode %ju may be lost: %s", (uintmax_t)handle->number,
			 failure_text(error));
	if (wrote) {
		struct inode view = open_inode_view(inode);

		nodes_update(&view);
		unflushed_count_writers(-1);
	}
	open_inode_put(inode);
	free(handle);
}

/* With the access mode 3, a descriptor is good for ioctl(2) alone. */
static uint32_t access_of(const struct fuse_file_info *info)
{
	uint32_t access = access_of_flags(info->flags);

	return access ? access : ACCESS_READ;
}

/* The file may have changed while the answer was on its way, and the library has not heard of that
 * unless it had the file open. */
static int open_at_home(uint64_t number, uint32_t access, struct weft_file **file)
{
	struct asked asked = nodes_ask(number);
	struct inode inode;
	int error = file_open(mount.client, number, access, &inode, file);

	if (error)
		return error;
	if (nodes_put_changed(&inode, asked) < 0)
		error = nodes_get(number, &inode, &(double){0});
	else if (inode.flags & CACHE_WRITES)
		nodes_put_write_lease(file_inode(*file), asked);
	if (error)
		file_close(*file);
	return error;
}

/* A spare that would not be kept again stays where it is: it may be all that keeps the file. */
static int open_file(uint64_t number, uint32_t access, struct weft_file **file)
{
	bool is_known = access == ACCESS_READ && entries_are_leased(number) &&
			nodes_get_cached(number, &(struct inode){0}, &(double){0});

	*file = is_known ? spares_take(number) : NULL;
	if (*file && file_is_usable(*file))
		return 0;
	if (*file)
		file_close(*file);
	return open_at_home(number, access, file);
}

/* The handle has been counted, so a direct write is either in this view or drops the pages. */
static void catch_up(const struct handle *handle, struct fuse_file_info *info)
{
	struct inode view = open_inode_view(file_inode(handle->file));

	if (may_use_pages(handle))
		pages_catch_up(&view, NULL);
	info->keep_cache = !mount.closing;
}

static void on_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	struct weft_file *file;

	request_begin(request);

	int error = open_file(number, access_of(info), &file);
	if (!error)
		error = handle_new(file, info);
	if (error) {
		reply_status(request, error);
		return;
	}
	catch_up(handle_of(info), info);
	if (fuse_reply_open(request, info) != 0)
		handle_free(handle_of(info));
}

/* A file with set-id bits is never a plain case, since O_TRUNC may have to clear them. */
static bool surely_may_open(const struct inode *inode, uid_t uid, uint32_t access)
{
	uint32_t needed =
		(access & ACCESS_READ ? S_IRUSR : 0) | (access & ACCESS_WRITE ? S_IWUSR : 0);

	return S_ISREG(inode->mode) && !(inode->mode & (S_ISUID | S_ISGID)) &&
	       (uid == 0 || (uid == inode->uid && (inode->mode & needed) == needed));
}

/* Another mount has made the name since the kernel looked. Unless the case is plain, the kernel has
 * to look again and check the permissions itself. Returns -ENOENT if the name has gone again. */
static int open_rival(const struct make_request *make, uint64_t directory, int flags,
		      struct node_reply *found, struct weft_file **file)
{
	*found = (struct node_reply){0};

	int error = names_lookup(mount.client, directory, make->name, &found->inode);
	if (error)
		return error;
	if (!surely_may_open(&found->inode, make->uid,
			     make->access | (flags & O_TRUNC ? ACCESS_WRITE : 0)))
		return LOOK_AGAIN;
	found->referent = (struct referent){found->inode.number, S_IFREG};
	error = file_open(mount.client, found->inode.number, make->access, &found->inode, file);
	if (error || !(flags & O_TRUNC))
		return error == -ESTALE ? -ENOENT : error;
	error = names_set(mount.client, found->inode.number, (struct set_inode_request){FIELD_SIZE},
			  &found->inode);
	if (error)
		file_close(*file);
	return error;
}

static int create_or_open(struct make_request *make, uint64_t directory, int flags,
			  struct node_reply *made, struct weft_file **file)
{
	for (unsigned tries = 0; tries < CREATE_TRIES_MAX; tries++) {
		int error = file_create(mount.client, directory, make, made, file);

		if (error != -EEXIST || (flags & O_EXCL))
			return error;
		error = open_rival(make, directory, flags, made, file);
		if (error != -ENOENT)
			return error;
	}
	return LOOK_AGAIN;
}

struct created {
	struct weft_file *file;
	struct fuse_entry_param entry;
};

static void take_write_lease(const struct name_change *change, struct weft_file *file)
{
	if (change->reply.has_directory && (change->reply.inode.flags & CACHE_WRITES))
		nodes_put_write_lease(file_inode(file), change->asked);
}

static int create_named(fuse_req_t request, uint64_t directory, const char *name, int flags,
			struct make_request *make, struct created *created)
{
	struct name_change change = names_begin_change(request, directory, name);
	int error = create_or_open(make, directory, flags, &change.reply, &created->file);

	if (!error)
		take_write_lease(&change, created->file);
	error = names_end_change(&change, error, &created->entry);
	return error == LOOK_AGAIN ? -ESTALE : error;
}

/* The directory gains no entry, and the kernel's name for the file is a dummy. */
static int create_unnamed(fuse_req_t request, uint64_t directory, const char *name,
			  struct make_request *make, struct created *created)
{
	struct name_change change = {directory, name, nodes_ask(directory)};
	const struct inode *inode = &change.reply.inode;

	request_begin(request);

	int error = file_create(mount.client, directory, make, &change.reply, &created->file);

	if (error)
		return error;
	take_write_lease(&change, created->file);
	created->entry = names_show(directory, name, inode, nodes_put_changed(inode, change.asked));
	return 0;
}

static void on_create(fuse_req_t request, fuse_ino_t directory, const char *name, mode_t mode,
		      struct fuse_file_info *info)
{
	bool is_unnamed = (info->flags & O_TMPFILE) == O_TMPFILE;
	struct make_request make = {.access = access_of(info)};
	struct created created;
	int error = names_describe(request, is_unnamed ? NULL : name, S_IFREG | (mode & ALLPERMS),
				   &make);

	if (!error)
		error = is_unnamed ? create_unnamed(request, directory, name, &make, &created)
				   : create_named(request, directory, name, info->flags, &make,
						  &created);
	if (!error)
		error = handle_new(created.file, info);
	if (error) {
		reply_status(request, error);
		return;
	}
	catch_up(handle_of(info), info);
	if (fuse_reply_create(request, &created.entry, info) != 0)
		handle_free(handle_of(info));
}

static void on_flush(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	struct handle *handle = handle_of(info);

	(void)number;
	request_begin(request);
	locks_close(request, handle, info->lock_owner, file_flush(handle->file));
}

static void on_release(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	(void)number;
	handle_free(handle_of(info));
	reply_status(request, 0);
}

static int issue_ticket(fuse_req_t request, struct handle *handle, struct weft_ticket *ticket)
{
	struct weft_file *file = handle->file;
	int error = file_flush(file);

	/* The mount will not see its writes. */
	if (!error && (file_access(file) & ACCESS_WRITE))
		error = set_id_clear(request, file_inode(file));
	handle->lent = true;
	return error ? error : weft_ticket_from_file(file, ticket);
}

static void on_ioctl(fuse_req_t request, fuse_ino_t number, unsigned command, void *argument,
		     struct fuse_file_info *info, unsigned flags, const void *input,
		     size_t input_bytes, size_t output_bytes)
{
	struct weft_ticket ticket;
	bool wants_ticket = command == IOCTL_TICKET && !(flags & FUSE_IOCTL_DIR) &&
			    output_bytes == sizeof(ticket);

	(void)number, (void)argument, (void)input, (void)input_bytes;
	request_begin(request);

	int error = wants_ticket ? issue_ticket(request, handle_of(info), &ticket) : -ENOTTY;
	if (error)
		reply_status(request, error);
	else
		fuse_reply_ioctl(request, 0, &ticket, sizeof(ticket));
}

void opens_add_handlers(struct fuse_lowlevel_ops *table)
{
	table->open = on_open;
	table->create = on_create;
	table->flush = on_flush;
	table->release = on_release;
	table->ioctl = (typeof(table->ioctl))on_ioctl; /* the command is signed before 3.5 */
}
