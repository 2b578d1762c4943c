/* A delivery is an ordinary create, made late. */
#include "fuse/held_files.h"

#include "common/base/clock.h"
#include "common/base/failure.h"
#include "common/base/log.h"
#include "fuse/entries.h"
#include "fuse/held.h"
#include "fuse/name_changes.h"
#include "fuse/pages.h"
#include "fuse/reservations.h"
#include "layout/wire/frame.h"

#include <stdlib.h>
#include <string.h>

/* A mount that stalls loses the files that others then make too, so this is short. */
#define HOLD_US 10000

#define SPECIAL_BITS (S_ISUID | S_ISGID | S_ISVTX)
#define PLAIN_FIELDS (FIELD_MODE | FIELD_UID | FIELD_GID | FIELD_ACCESSED | FIELD_MODIFIED)

struct held_file {
	struct held held;
	struct inode inode;
	struct layout_policy policy;
};

/* A file that may yet grow large must not always begin on its home if it would also stay there. */
static bool contents_go_along(const struct held_file *file, enum delivery_reason reason)
{
	return reason == DELIVERY_AT_CLOSE ||
	       (reason == DELIVERY_EARLY && file->policy.object_count > 1);
}

static struct deliver_request request_for(const struct held_file *file, size_t bytes)
{
	const struct inode *inode = &file->inode;
	struct deliver_request request = {
		.number = inode->number,
		.mode = inode->mode,
		.uid = inode->uid,
		.gid = inode->gid,
		.accessed = inode->accessed,
		.modified = inode->modified,
		.changed = inode->changed,
		.born = inode->born,
		.access = file->held.handle->access,
		.contents = {file->held.data, bytes},
	};

	memcpy(request.name, file->held.name, sizeof(request.name));
	return request;
}

/* Setting the time again also publishes the write. */
static void write_contents(const struct held_file *file, enum delivery_reason reason)
{
	struct open_inode *open = file_inode(file->held.handle->file);
	struct set_inode_request set = {FIELD_MODIFIED, .modified = file->inode.modified};
	int error = write_behind_add(open, file->held.data, file->held.bytes, 0);

	if (!error && (reason != DELIVERY_FOR_WRITE || !handle_may_hold_back(file->held.handle)))
		error = names_set_open(open, set, &(struct inode){0});
	if (error)
		writes_note_failure(open, error);
	nodes_outdate(file->inode.number);
}

static const char *cause_of(int error)
{
	if (error == -EEXIST)
		return "another client has taken its name while this one was stalled";
	if (error == STATUS_SPREAD)
		return "its directory has spread while this client was stalled";
	return error == -ESTALE ? "its directory, or this client's lease, is gone"
				: failure_text(error);
}

static void lose(const struct held_file *file, int error)
{
	struct handle *handle = file->held.handle;

	log_line("new inode %ju is lost: %s", (uintmax_t)handle->number, cause_of(error));
	handle->loss = error == -ENOSPC ? error : -EIO;
	handle->file = file_new_lost(mount.client, &file->inode, handle->access, handle->loss);
	if (!handle->file)
		mount_abort_for_memory();
	nodes_update(&file->inode); /* for fstat(2), it is a removed file */
	nodes_note_new_file(file->held.directory, (struct timestamp){0});
}

static void deliver(struct held *held, enum delivery_reason reason)
{
	const struct held_file *file = (struct held_file *)held;
	size_t bytes = contents_go_along(file, reason) ? held->bytes : 0;
	struct name_change change = name_change_begin(held->directory, held->name);
	int error = small_files_deliver(mount.client, held->part, request_for(file, bytes),
					&change.reply, &held->handle->file);

	if (error) {
		lose(file, error);
		name_change_fail(&change, error);
		return;
	}
	name_change_take_write_lease(&change, held->handle->file);
	name_change_note_made(&change);
	if (handle_may_use_pages(held->handle))
		pages_note_delivered(&change.reply.inode);
	if (bytes < held->bytes)
		write_contents(file, reason);
}

static struct inode new_inode(const struct inode *directory, const struct make_request *make)
{
	struct timestamp now = clock_timestamp();

	return (struct inode){
		.mode = make->mode,
		.links = 1,
		.uid = make->uid,
		.gid = directory->mode & S_ISGID ? directory->gid : make->gid,
		.flags = INODE_BORN,
		.accessed = now,
		.modified = now,
		.changed = now,
		.born = now,
	};
}

static bool is_vacant(uint64_t directory, const char *name)
{
	struct referent existing;

	return entries_find(directory, name, &existing) && !existing.inode;
}

/* Gives what has the name's entry, if the mount may make a plain file there. */
static bool get_part(uint64_t directory, const char *name, struct inode *part)
{
	return is_vacant(directory, name) &&
	       nodes_get_cached(parts_find(mount.client, directory, name), part, &(double){0}) &&
	       !(part->flags & INODE_DEFAULT_ACL) && !part->policy.local;
}

/* A recall clears the lease and then delivers, so either it or the second look sees the file. */
static bool add(uint64_t directory, const struct make_request *make, struct handle *handle,
		struct inode *inode)
{
	struct held_file *file = mount_reallocate(NULL, sizeof(*file));
	struct inode part;

	*file = (struct held_file){{HELD_FILE, handle->number, directory,
				    parts_find(mount.client, directory, make->name),
				    .handle = handle, .due_us = clock_us() + HOLD_US,
				    .deliver = deliver}};
	memcpy(file->held.name, make->name, sizeof(make->name));
	if (!held_add(&file->held))
		return false;
	if (!get_part(directory, make->name, &part) || part.number != file->held.part ||
	    inode_home(part.number) != inode_home(handle->number) ||
	    !nodes_may_hold_files(part.number)) {
		held_discard(&file->held);
		return false;
	}
	file->policy = part.policy;
	file->inode = new_inode(&part, make);
	file->inode.number = handle->number;
	*inode = file->inode;
	nodes_note_new_file(directory, inode->born);
	handle_count_in(handle);
	held_unlock(&file->held);
	return true;
}

bool held_files_make(uint64_t directory, const struct make_request *make, struct handle *handle,
		     struct inode *inode)
{
	struct inode part;

	if ((make->mode & SPECIAL_BITS) || !get_part(directory, make->name, &part) ||
	    !reservations_begin_file(part.number, &handle->number))
		return false;

	bool is_made = add(directory, make, handle, inode);

	reservations_end_file(part.number);
	return is_made;
}

/* Unlocks what one of the lock functions has given, and returns whether it is a file. */
static int copy_inode(int error, struct held *held, struct inode *inode)
{
	bool is_file = held && held->kind == HELD_FILE;

	if (is_file)
		*inode = ((struct held_file *)held)->inode;
	if (held)
		held_unlock(held);
	return error ? error : is_file;
}

int held_files_look_up(uint64_t directory, const char *name, struct inode *inode)
{
	struct held *held;
	int error = held_lock_name(directory, name, &held);

	return copy_inode(error, held, inode);
}

int held_files_get(uint64_t number, struct inode *inode)
{
	struct held *held;
	int error = held_lock(number, &held);

	return copy_inode(error, held, inode);
}

int held_files_set(uint64_t number, const struct set_inode_request *set, struct inode *inode)
{
	bool is_plain = !(set->fields & ~(uint32_t)PLAIN_FIELDS) &&
			!((set->fields & FIELD_MODE) && (set->mode & SPECIAL_BITS));
	struct held *held;
	int error = held_lock(number, &held);

	if (!held)
		return error ? error : held_deliver(number, HELD_FILE, DELIVERY_EARLY);
	if (held->kind != HELD_FILE || !is_plain)
		return held_deliver_locked(held, DELIVERY_EARLY);
	set_inode_request_apply(set, &((struct held_file *)held)->inode, clock_timestamp());
	return copy_inode(0, held, inode);
}

int held_files_write(uint64_t number, struct blob data, uint64_t offset,
		     const struct fuse_file_info *info)
{
	struct held *held;
	int error = held_lock(number, &held);

	if (!held || held->kind != HELD_FILE)
		return copy_inode(error, held, NULL);

	struct held_file *file = (struct held_file *)held;

	if (info->writepage || (info->flags & (O_DIRECT | O_DSYNC)) || offset > held->bytes ||
	    offset + data.bytes > MIN(SMALL_FILE_BYTES_MAX, file->policy.strip_bytes))
		return held_deliver_locked(held, DELIVERY_FOR_WRITE);
	held_store(held, data.data, data.bytes, offset);
	file->inode.size = held->bytes;
	file->inode.allocated_bytes = round_up(held->bytes, STRIP_BYTES_UNIT);
	file->inode.modified = clock_timestamp();
	inode_touch(&file->inode, file->inode.modified);
	held_unlock(held);
	return 1;
}
