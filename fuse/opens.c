/* Opening and closing files. An open always goes to the file's home, and makes the kernel's size
 * and pages agree with what it finds there. */
#include "common/base/failure.h"
#include "common/base/log.h"
#include "common/store/unflushed.h"
#include "fuse/callers.h"
#include "fuse/handlers.h"
#include "fuse/set_id.h"

#include <stdlib.h>

#define CREATE_TRIES_MAX 8
#define STREAM_BYTES_MIN (64 * MIB) /* smaller files are likelier to be read again */

/* Whatever can be read can be mapped. */
static bool may_use_pages(const struct handle *handle)
{
	return !handle->direct || (file_access(handle->file) & ACCESS_READ);
}

static void count_uses(const struct handle *handle, int change)
{
	uint64_t number = handle->number;

	if (handle->lent)
		nodes_count_use(number, USE_LENT, change);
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

/* What ticket holders have written is to be seen as soon as the lender has closed. */
static void forget_what_was_lent(const struct handle *handle)
{
	if (!handle->lent)
		return;
	nodes_outdate(handle->number);
	kernel_forget_attributes(handle->number);
}

static void handle_free(struct handle *handle)
{
	struct open_inode *inode = file_inode(handle->file);
	bool wrote = file_access(handle->file) & ACCESS_WRITE;

	/* No caller waits for this, so none can abandon it. */
	wait_set_abandonment(NULL, NULL);
	forget_what_was_lent(handle);
	count_uses(handle, -1);
	open_inode_hold(inode);

	/* Such as pages that a map wrote back after the last close(2). */
	int error = file_close(handle->file);

	if (error)
		log_line("writes to inode %ju may be lost: %s", (uintmax_t)handle->number,
			 failure_text(error));
	if (wrote) {
		struct inode view = open_inode_view(inode);

		nodes_update(&view);
		unflushed_count_writers(-1);
	}
	open_inode_put(inode);
	locks_eased();
	free(handle);
}

/* The kernel may have found the inode under a cached name that leads elsewhere by now. ESTALE makes
 * it look again, and after that the inode is taken as it is. */
static int open_by_cached_name(pid_t caller, uint64_t number, uint32_t access, struct inode *inode,
			       struct weft_file **file)
{
	char text[NAME_BYTES_MAX + 1];
	struct remembered_name name = {.name = text};

	if (caller_take_refusal(caller))
		return file_open(mount.client, number, access, NULL, inode, file);

	int error = nodes_recall_name(number, &name.directory, text)
			    ? file_open(mount.client, number, access, &name, inode, file)
			    : -ESTALE;
	if (error == -ESTALE)
		caller_note_refusal(caller);
	return error;
}

/* With the access mode 3, a descriptor is good for ioctl(2) alone. */
static uint32_t access_of(const struct fuse_file_info *info)
{
	uint32_t access = access_of_flags(info->flags);

	return access ? access : ACCESS_READ;
}

/* Returns whether the kernel's pages may stay. It drops them only after the reply, which is soon
 * enough unless another handle can read them meanwhile. */
static bool catch_up(struct handle *handle)
{
	/* The handle has been counted, so a direct write is either in this or drops the pages. */
	struct inode inode = open_inode_view(file_inode(handle->file));

	handle->opened = version_of(&inode);
	if (nodes_count_use(inode.number, USE_CACHED, 0) > (may_use_pages(handle) ? 1 : 0)) {
		attributes_catch_up_with_pages(&inode);
		return true;
	}
	attributes_catch_up(&inode);
	return nodes_has_pages_of(&inode);
}

/* Another handle may have written and gone while the answer was on its way, and the library has
 * then forgotten that. Closes the file if it fails. */
static int note_opened(struct weft_file *file, struct inode *inode, struct asked asked)
{
	int error = nodes_put_changed(inode, asked) < 0
			    ? open_inode_refresh(file_inode(file), inode)
			    : 0;

	if (error)
		file_close(file);
	return error;
}

static void on_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	struct asked asked = nodes_ask();
	struct weft_file *file;
	struct inode inode;

	request_begin(request);

	int error = open_by_cached_name(fuse_req_ctx(request)->pid, number, access_of(info), &inode,
					&file);
	if (!error)
		error = note_opened(file, &inode, asked);
	if (!error)
		error = handle_new(file, info);
	if (error) {
		reply_status(request, error);
		return;
	}
	info->keep_cache = catch_up(handle_of(info));
	info->keep_cache &= !mount.closing;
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
		return -ESTALE;
	error = file_open(mount.client, found->inode.number, make->access, NULL, &found->inode,
			  file);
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
	return -ESTALE;
}

static void on_create(fuse_req_t request, fuse_ino_t directory, const char *name, mode_t mode,
		      struct fuse_file_info *info)
{
	struct make_request make = {.access = access_of(info)};
	struct asked asked = nodes_ask();
	struct node_reply made;
	struct weft_file *file;
	bool is_unnamed = (info->flags & O_TMPFILE) == O_TMPFILE;
	int error = names_begin_make(request, is_unnamed ? NULL : name, S_IFREG | (mode & ALLPERMS),
				     &make);

	if (!error)
		error = create_or_open(&make, directory, info->flags, &made, &file);
	if (!error)
		error = handle_new(file, info);
	if (error) {
		nodes_outdate(directory);
		reply_status(request, error);
		return;
	}

	struct fuse_entry_param entry = names_show_made(directory, name, &made, asked);

	if (fuse_reply_create(request, &entry, info) != 0)
		handle_free(handle_of(info));
}

static void on_flush(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	struct handle *handle = handle_of(info);

	(void)number;
	request_begin(request);

	int flushed = file_flush(handle->file);

	forget_what_was_lent(handle);
	locks_close(request, handle, info->lock_owner, flushed);
}

static void on_release(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	nodes_note_pages(number, handle_of(info)->opened);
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
	if (!error)
		error = weft_ticket_from_file(file, ticket);
	if (!error && (file_access(file) & ACCESS_WRITE) && !atomic_exchange(&handle->lent, true)) {
		nodes_count_use(handle->number, USE_LENT, 1);
		kernel_forget_attributes(handle->number);
	}
	return error;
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
