/* Keeps the entries, the nodes and the spare handles in step with the mount's own changes. */
#include "fuse/name_changes.h"

#include "fuse/entries.h"
#include "fuse/spares.h"
#include "fuse/sums.h"

struct name_change name_change_begin(uint64_t directory, const char *name)
{
	entries_begin_change(directory, name);
	return (struct name_change){directory, name, nodes_ask(directory)};
}

void name_change_fail(const struct name_change *change, int error)
{
	entries_fail_change(change->directory, change->name, error);
}

/* The kernel asks for a directory's attributes after every change to it, so they are kept. */
static void note_directory(const struct name_change *change, bool adds)
{
	const struct node_reply *reply = &change->reply;

	if (!reply->has_directory) {
		nodes_outdate(parts_find(mount.client, change->directory, change->name));
		return;
	}
	if (nodes_put_changed(&reply->directory, change->asked) >= 0)
		nodes_put_steady(&reply->directory, change->asked, reply->steady_us);
	sums_note_change(&reply->directory, change->asked,
			 adds ? reply->referent.type : ~reply->referent.type);
}

double name_change_note_made(const struct name_change *change)
{
	const struct node_reply *reply = &change->reply;

	note_directory(change, true);

	double seconds = nodes_put_changed(&reply->inode, change->asked);

	entries_end_change(change->directory, change->name, reply->referent, change->asked,
			   reply->has_directory && (reply->inode.flags & CACHE_NAMES) &&
				   inode_home(reply->inode.number) ==
					   inode_home(reply->directory.number));
	return seconds;
}

void name_change_note_removed(const struct name_change *change)
{
	note_directory(change, false);
	name_change_note_victim(change->reply.referent.inode);
	entries_end_change(change->directory, change->name, (struct referent){0}, change->asked,
			   false);
}

void name_change_take_write_lease(const struct name_change *change, struct weft_file *file)
{
	if (change->reply.has_directory)
		nodes_put_write_lease(file_inode(file), change->reply.inode.flags, change->asked);
}

/* A handle that nobody uses must not keep the file. */
void name_change_note_victim(uint64_t number)
{
	nodes_note_removal(number);
	spares_close(number);
}
