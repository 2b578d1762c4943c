/* Looking names up, making them, moving them and removing them. */
#include "fuse/batches.h"
#include "fuse/entries.h"
#include "fuse/handlers.h"
#include "fuse/held.h"
#include "fuse/held_files.h"
#include "fuse/sums.h"
#include "layout/parts.h"

#include <string.h>

#define LOOKUPS_MAX 8

/* The kernel's names are never old, so an inode that is gone was removed during the call, or is a
 * working directory. A local file system then says ENOENT. */
static int error_for_kernel(int error)
{
	return error == -ESTALE ? -ENOENT : error;
}

struct fuse_entry_param names_show(uint64_t directory, const char *name, const struct inode *inode,
				   double seconds)
{
	return (struct fuse_entry_param){
		.ino = inode->number,
		.attr = attributes_show(inode),
		.attr_timeout = nodes_note_lookup(inode, seconds),
		.entry_timeout = entries_show(directory, name, inode->number),
	};
}

/* Sets *seconds to -1 unless the inode came too. */
static int ask_home(uint64_t directory, const char *name, struct node_reply *found, double *seconds)
{
	struct asked asked = nodes_ask(directory);
	int error = names_look_up(mount.client, directory, name, found);

	if (error == -ENOENT)
		entries_put(directory, name, (struct referent){0}, asked, false);
	if (error)
		return error;

	bool is_settled = found->has_inode && !(found->inode.flags & INODE_UNSETTLED);

	if (is_settled)
		open_inodes_merge(mount.client, &found->inode);
	*seconds = found->has_inode ? nodes_put(&found->inode, asked) : -1;
	entries_put(directory, name, found->referent, asked,
		    found->has_inode && (found->inode.flags & CACHE_NAMES));
	if (!is_settled)
		*seconds = -1;
	return 0;
}

static bool is_known(uint64_t directory, const char *name, struct referent *referent)
{
	if (entries_find(directory, name, referent))
		return true;
	if (!entries_are_worth_listing(directory, name))
		return false;
	batches_fetch_all(directory);
	return entries_find(directory, name, referent);
}

/* The name may be removed or replaced before its inode has been fetched. */
static int look_up(uint64_t directory, const char *name, struct inode *inode, double *seconds)
{
	int is_held = held_files_look_up(directory, name, inode);

	*seconds = 0;
	if (is_held)
		return MIN(is_held, 0);
	for (unsigned tries = 0; tries < LOOKUPS_MAX; tries++) {
		struct node_reply found;
		int error = 0;

		*seconds = -1;
		if (tries > 0 || !is_known(directory, name, &found.referent))
			error = ask_home(directory, name, &found, seconds);
		if (error || !found.referent.inode)
			return error ? error : -ENOENT;
		if (*seconds >= 0)
			*inode = found.inode;
		else
			error = nodes_get(found.referent.inode, inode, seconds);
		/* A recall of a part could not tell whether the kernel has the directory yet. */
		if (!error && inode_has_parts(inode)) {
			error = sums_add_parts(inode, seconds);
			*seconds = 0;
		}
		if (error != -ESTALE)
			return error;
	}
	return -EIO;
}

static void on_lookup(fuse_req_t request, fuse_ino_t directory, const char *name)
{
	struct inode inode;
	double seconds;

	request_begin(request);
	if (directory == INODE_ROOT)
		nodes_note_root_passed();

	int error = strlen(name) > NAME_BYTES_MAX ? -ENAMETOOLONG
						  : look_up(directory, name, &inode, &seconds);
	if (error) {
		reply_status(request, error_for_kernel(error));
		return;
	}

	struct fuse_entry_param entry = names_show(directory, name, &inode, seconds);

	fuse_reply_entry(request, &entry);
}

static void on_forget(fuse_req_t request, fuse_ino_t number, uint64_t lookups)
{
	if (nodes_note_forgotten(number, lookups))
		spares_close(number);
	fuse_reply_none(request);
}

static struct name_change begin_change(fuse_req_t request, uint64_t directory, const char *name)
{
	request_begin(request);
	return name_change_begin(directory, name);
}

int names_end_making(const struct name_change *change, int error, struct fuse_entry_param *entry)
{
	if (error)
		name_change_fail(change, error);
	else
		*entry = names_show(change->directory, change->name, &change->reply.inode,
				    name_change_note_made(change));
	return error_for_kernel(error);
}

static void reply_entry(fuse_req_t request, const struct fuse_entry_param *entry, int error)
{
	if (error)
		reply_status(request, error);
	else
		fuse_reply_entry(request, entry);
}

int names_describe(fuse_req_t request, const char *name, mode_t mode, struct make_request *make)
{
	make->mode = mode;
	make->uid = fuse_req_ctx(request)->uid;
	make->gid = fuse_req_ctx(request)->gid;
	make_request_apply_umask(make, S_ISLNK(mode) ? 0 : fuse_req_ctx(request)->umask);
	return name ? name_copy(make->name, name) : 0;
}

static void make_node(fuse_req_t request, uint64_t directory, const char *name, mode_t mode,
		      struct make_request make)
{
	struct name_change change = begin_change(request, directory, name);
	struct fuse_entry_param entry;
	int error = names_describe(request, name, mode, &make);

	if (!error)
		error = names_make(mount.client, directory, &make, &change.reply);
	reply_entry(request, &entry, names_end_making(&change, error, &entry));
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
	int error = held_deliver(number, HELD_ANY, DELIVERY_EARLY);

	if (error) {
		reply_status(request, error);
		return;
	}

	struct name_change change = begin_change(request, directory, name);
	struct fuse_entry_param entry;

	error = names_link(mount.client, number, directory, name, &change.reply);
	if (error)
		nodes_note_failure(number, error);
	/* The lease may have come in a second reply, which says nothing of the name. */
	change.reply.inode.flags &= ~(uint32_t)CACHE_NAMES;
	error = names_end_making(&change, error, &entry);
	/* The kernel would keep these attributes even if a recall had overtaken them. */
	entry.attr_timeout = 0;
	reply_entry(request, &entry, error);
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

/* A directory that is to go may not be as empty as its home thinks. */
static int deliver_beneath(uint64_t directory, const char *name)
{
	struct referent victim;

	if (!entries_find(directory, name, &victim))
		return held_deliver_all(TARGETS_MAX);
	return held_deliver(victim.inode, HELD_FILE, DELIVERY_EARLY);
}

static void remove_name(fuse_req_t request, uint64_t directory, const char *name, bool is_directory)
{
	struct name_change change = begin_change(request, directory, name);
	int error = names_remove(mount.client, directory, name, is_directory, &change.reply);

	if (error)
		name_change_fail(&change, error);
	else
		name_change_note_removed(&change);
	reply_status(request, error_for_kernel(error));
}

static void on_unlink(fuse_req_t request, fuse_ino_t directory, const char *name)
{
	remove_name(request, directory, name, false);
}

static void on_rmdir(fuse_req_t request, fuse_ino_t directory, const char *name)
{
	int error = deliver_beneath(directory, name);

	if (error)
		reply_status(request, error);
	else
		remove_name(request, directory, name, true);
}

static void move_name(fuse_req_t request, fuse_ino_t directory, const char *name,
		      fuse_ino_t new_directory, const char *new_name, unsigned flags)
{
	bool is_exchange = flags & WEFT_RENAME_EXCHANGE;
	struct renamed_reply renamed;

	entries_begin_change(new_directory, new_name);

	struct asked asked = begin_change(request, directory, name).asked;
	int error = names_rename(mount.client, directory, name, new_directory, new_name, flags,
				 &renamed);

	if (error) {
		entries_fail_change(directory, name, error);
		entries_fail_change(new_directory, new_name, error);
		reply_status(request, error_for_kernel(error));
		return;
	}
	nodes_outdate(parts_find(mount.client, directory, name));
	nodes_outdate(parts_find(mount.client, new_directory, new_name));
	nodes_outdate(renamed.moved.inode);
	if (is_exchange)
		nodes_outdate(renamed.displaced.inode);
	else if (renamed.displaced.inode)
		name_change_note_victim(renamed.displaced.inode);
	entries_end_rename((struct entry_name){directory, name},
			   (struct entry_name){new_directory, new_name}, &renamed, is_exchange,
			   asked);
	reply_status(request, 0);
}

static void on_rename(fuse_req_t request, fuse_ino_t directory, const char *name,
		      fuse_ino_t new_directory, const char *new_name, unsigned flags)
{
	int error = held_deliver(new_directory, HELD_FILE, DELIVERY_EARLY);

	if (!error)
		error = deliver_beneath(new_directory, new_name);
	if (error)
		reply_status(request, error);
	else
		move_name(request, directory, name, new_directory, new_name, flags);
}

void names_add_handlers(struct fuse_lowlevel_ops *table)
{
	table->lookup = on_lookup;
	table->forget = on_forget;
	table->mknod = on_mknod;
	table->mkdir = on_mkdir;
	table->symlink = on_symlink;
	table->link = on_link;
	table->readlink = on_readlink;
	table->unlink = on_unlink;
	table->rmdir = on_rmdir;
	table->rename = on_rename;
}
