/* Opening and closing files. */
#include "fuse/entries.h"
#include "fuse/handlers.h"
#include "fuse/held.h"
#include "fuse/held_files.h"
#include "fuse/pages.h"
#include "fuse/set_id.h"
#include "fuse/walks.h"

#include <stdlib.h>

#define CREATE_TRIES_MAX 64
#define LOOK_AGAIN (-ERESTART) /* for the kernel, ESTALE; but the directory is not gone */

static void show_handle(struct handle *handle, struct fuse_file_info *info)
{
	info->fh = (uintptr_t)handle;
	info->direct_io = handle->direct;
	info->keep_cache = !mount.closing;
}

/* Once it has its file. It is counted first, so a direct write is either in this view or drops the
 * pages. */
static void begin_handle(struct handle *handle)
{
	handle->number = open_inode_number(file_inode(handle->file));
	handle_count_in(handle);

	struct inode view = open_inode_view(file_inode(handle->file));

	if (handle_may_use_pages(handle))
		pages_catch_up(&view, NULL);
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
	else
		nodes_put_write_lease(file_inode(*file), inode.flags, asked);
	if (error)
		file_close(*file);
	return error;
}

/* Leaves the handle without a file if there is no spare one to be had. One that would not be kept
 * again stays where it is: it may be all that keeps the file. */
static int take_spare(uint64_t number, struct handle *handle)
{
	struct inode inode;

	if (!entries_are_leased(number) || !nodes_get_cached(number, &inode, &(double){0}))
		return 0;

	int error = spares_have(number) ? 0 : walks_fetch(&inode);
	struct spare_file spare = error ? (struct spare_file){0} : spares_take(number);

	if (!spare.file || !file_is_usable(spare.file)) {
		spare_file_close(spare);
		return error;
	}
	if (spare.is_ahead)
		walks_note_use();
	handle->file = spare.file;
	handle->contents = spare.contents;
	return 0;
}

static void on_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	struct handle *handle = handle_new(info->flags);

	request_begin(request);

	int error = handle->access == ACCESS_READ ? take_spare(number, handle) : 0;

	if (!error && !handle->file)
		error = open_at_home(number, handle->access, &handle->file);
	if (error) {
		free(handle);
		reply_status(request, error);
		return;
	}
	begin_handle(handle);
	show_handle(handle, info);
	if (fuse_reply_open(request, info) != 0)
		handle_free(handle);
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

struct creation {
	uint64_t directory;
	const char *name;
	int flags;
	struct make_request make;
	struct handle *handle;
	struct fuse_entry_param entry;
};

static int create_named(struct creation *creation)
{
	struct handle *handle = creation->handle;
	struct inode inode;

	if (held_files_make(creation->directory, &creation->make, handle, &inode)) {
		creation->entry = names_show(creation->directory, creation->name, &inode, 0);
		return 0;
	}

	struct name_change change = name_change_begin(creation->directory, creation->name);
	int error = create_or_open(&creation->make, creation->directory, creation->flags,
				   &change.reply, &handle->file);

	if (!error)
		name_change_take_write_lease(&change, handle->file);
	error = names_end_making(&change, error, &creation->entry);
	if (!error)
		begin_handle(handle);
	return error == LOOK_AGAIN ? -ESTALE : error;
}

/* The directory gains no entry, and the kernel's name for the file is a dummy. */
static int create_unnamed(struct creation *creation)
{
	struct name_change change = {creation->directory, creation->name,
				     nodes_ask(creation->directory)};
	const struct inode *inode = &change.reply.inode;
	int error = file_create(mount.client, change.directory, &creation->make, &change.reply,
				&creation->handle->file);

	if (error)
		return error;
	name_change_take_write_lease(&change, creation->handle->file);
	creation->entry = names_show(change.directory, change.name, inode,
				     nodes_put_changed(inode, change.asked));
	begin_handle(creation->handle);
	return 0;
}

static void on_create(fuse_req_t request, fuse_ino_t directory, const char *name, mode_t mode,
		      struct fuse_file_info *info)
{
	bool is_unnamed = (info->flags & O_TMPFILE) == O_TMPFILE;
	struct handle *handle = handle_new(info->flags);
	struct creation creation = {
		directory, name, info->flags, {.access = handle->access}, handle};

	request_begin(request);

	int error = names_describe(request, is_unnamed ? NULL : name, S_IFREG | (mode & ALLPERMS),
				   &creation.make);

	if (!error)
		error = is_unnamed ? create_unnamed(&creation) : create_named(&creation);
	if (error) {
		free(handle);
		reply_status(request, error);
		return;
	}
	show_handle(handle, info);
	if (fuse_reply_create(request, &creation.entry, info) != 0)
		handle_free(handle);
}

static void on_flush(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	struct handle *handle = handle_of(info);
	struct open_inode *inode = file_inode(handle->file);

	request_begin(request);
	open_inode_hold(inode); /* the handle may go as soon as the request is answered */

	int status = held_deliver(number, HELD_APPENDS, DELIVERY_AT_CLOSE);
	int error = status;

	if (!error) {
		status = handle->loss ? handle->loss : file_flush(handle->file);
		error = locks_close(handle, info->lock_owner);
	}
	reply_status(request, status ? status : error);
	if (error)
		locks_close_unasked(inode, info->lock_owner);
	open_inode_put(inode);
}

static void on_release(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *info)
{
	(void)number;
	handle_free(handle_of(info));
	reply_status(request, 0);
}

static int issue_ticket(fuse_req_t request, struct handle *handle, struct weft_ticket *ticket)
{
	int error = held_deliver(handle->number, HELD_ANY, DELIVERY_FOR_WRITE);

	if (error)
		return error;

	struct weft_file *file = handle->file;

	error = file_flush(file);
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
