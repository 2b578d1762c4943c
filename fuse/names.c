/* Looking names up, making them, moving them and removing them. A missing name is never cached, so
 * that a file made elsewhere opens at once. */
#include "fuse/callers.h"
#include "fuse/handlers.h"

#include <string.h>

struct fuse_entry_param names_show(uint64_t directory, const char *name, const struct inode *inode,
				   double seconds)
{
	/* An open checks a file's name, but cannot know which symbolic links led there. */
	bool may_cache = S_ISREG(inode->mode) ? inode->links && nodes_remember_name(inode->number,
										    directory, name)
					      : !S_ISLNK(inode->mode);

	return (struct fuse_entry_param){
		.ino = inode->number,
		.attr = attributes_show(inode),
		.attr_timeout = MAX(seconds, 0),
		.entry_timeout = may_cache ? MAX(seconds, 0) : 0,
	};
}

static void on_lookup(fuse_req_t request, fuse_ino_t directory, const char *name)
{
	struct asked asked = nodes_ask();
	struct inode inode;

	request_begin(request);

	int error = names_lookup(mount.client, directory, name, &inode);
	if (error) {
		/* If this was the second try of an open, that is over. */
		caller_take_refusal(fuse_req_ctx(request)->pid);
		reply_status(request, error);
		return;
	}

	struct fuse_entry_param entry =
		names_show(directory, name, &inode, nodes_put(&inode, asked));

	fuse_reply_entry(request, &entry);
}

/* The kernel asks for a directory's attributes after every change to it, so they are cached. */
static void note_directory(uint64_t directory, const struct node_reply *reply, int error,
			   struct asked asked)
{
	if (!error && reply->has_directory)
		nodes_put_changed(&reply->directory, asked);
	else
		nodes_outdate(directory);
}

struct fuse_entry_param names_show_made(uint64_t directory, const char *name,
					const struct node_reply *made, struct asked asked)
{
	note_directory(directory, made, 0, asked);
	return names_show(directory, name, &made->inode, nodes_put_changed(&made->inode, asked));
}

static void reply_made(fuse_req_t request, uint64_t directory, const char *name,
		       const struct node_reply *made, int error, struct asked asked)
{
	if (error) {
		nodes_outdate(directory);
		reply_status(request, error);
		return;
	}

	struct fuse_entry_param entry = names_show_made(directory, name, made, asked);

	fuse_reply_entry(request, &entry);
}

int names_begin_make(fuse_req_t request, const char *name, mode_t mode, struct make_request *make)
{
	request_begin(request);
	make->mode = mode;
	make->uid = fuse_req_ctx(request)->uid;
	make->gid = fuse_req_ctx(request)->gid;
	make_request_apply_umask(make, S_ISLNK(mode) ? 0 : fuse_req_ctx(request)->umask);
	return name ? name_copy(make->name, name) : 0;
}

static void make_node(fuse_req_t request, uint64_t directory, const char *name, mode_t mode,
		      struct make_request make)
{
	struct asked asked = nodes_ask();
	struct node_reply made;
	int error = names_begin_make(request, name, mode, &make);

	if (!error)
		error = names_make(mount.client, directory, &make, &made);
	reply_made(request, directory, name, &made, error, asked);
}

static void on_mknod(fuse_req_t request, fuse_ino_t directory, const char *name, mode_t mode,
		     dev_t device)
{
	make_node(request, directory, name, mode, (struct make_request){.device = device});
}

static void on_mkdir(fuse_req_t request, fuse_ino_t directory, const char *name, mode_t mode)
{
	make_node(request, directory, name, S_IFDIR | (mode & ALLPERMS), (struct make_request){0});
}

static void on_symlink(fuse_req_t request, const char *destination, fuse_ino_t directory,
		       const char *name)
{
	make_node(request, directory, name, S_IFLNK | ACCESSPERMS,
		  (struct make_request){.symlink = {destination, strlen(destination)}});
}

static void on_link(fuse_req_t request, fuse_ino_t number, fuse_ino_t directory, const char *name)
{
	struct asked asked = nodes_ask();
	struct node_reply linked;

	request_begin(request);
	reply_made(request, directory, name, &linked,
		   names_link(mount.client, number, directory, name, &linked), asked);
}

static void on_readlink(fuse_req_t request, fuse_ino_t number)
{
	char destination[SYMLINK_BYTES_MAX + 1] = "";

	request_begin(request);

	int length = names_read_bytes(mount.client, (struct request){OP_READ_SYMLINK, number},
				      destination, SYMLINK_BYTES_MAX);
	if (length < 0)
		reply_status(request, length);
	else
		fuse_reply_readlink(request, destination);
}

static void remove_name(fuse_req_t request, uint64_t directory, const char *name, bool is_directory)
{
	struct asked asked = nodes_ask();
	struct node_reply removed;

	request_begin(request);

	int error = names_remove(mount.client, directory, name, is_directory, &removed);

	note_directory(directory, &removed, error, asked);
	if (!error)
		nodes_note_removal(removed.referent.inode, directory, name);
	reply_status(request, error);
}

static void on_unlink(fuse_req_t request, fuse_ino_t directory, const char *name)
{
	remove_name(request, directory, name, false);
}

static void on_rmdir(fuse_req_t request, fuse_ino_t directory, const char *name)
{
	remove_name(request, directory, name, true);
}

static void on_rename(fuse_req_t request, fuse_ino_t directory, const char *name,
		      fuse_ino_t new_directory, const char *new_name, unsigned flags)
{
	struct renamed_reply renamed;

	request_begin(request);

	int error = names_rename(mount.client, directory, name, new_directory, new_name, flags,
				 &renamed);

	nodes_outdate(directory);
	nodes_outdate(new_directory);
	if (error) {
		reply_status(request, error);
		return;
	}
	if (flags & WEFT_RENAME_EXCHANGE)
		nodes_outdate(renamed.displaced.inode);
	else if (renamed.displaced.inode)
		nodes_note_removal(renamed.displaced.inode, new_directory, new_name);
	nodes_outdate(renamed.moved.inode);
	nodes_move_name(directory, name, new_directory, new_name, flags & WEFT_RENAME_EXCHANGE);
	reply_status(request, 0);
}

void names_add_handlers(struct fuse_lowlevel_ops *table)
{
	table->lookup = on_lookup;
	table->mknod = on_mknod;
	table->mkdir = on_mkdir;
	table->symlink = on_symlink;
	table->link = on_link;
	table->readlink = on_readlink;
	table->unlink = on_unlink;
	table->rmdir = on_rmdir;
	table->rename = on_rename;
}
