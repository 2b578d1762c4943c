/* Renaming, at the home of the directory that the name leaves. */
#include "layout/parts.h"
#include "server/changes/coordinator.h"
#include "server/changes/handlers.h"
#include "server/changes/spreading.h"
#include "server/metadata/entries.h"
#include "server/metadata/inodes.h"
#include "server/net/peers.h"

#include <string.h>

#define TREE_DEPTH_MAX 65536

static int find_destination(struct call *call, struct referent *displaced)
{
	const struct rename_request *rename = &call->request.rename;
	struct request lookup = {OP_LOOKUP, rename->new_directory};
	union reply reply = {0};

	if (inode_is_here(rename->new_directory))
		return entry_find(call, rename->new_directory, rename->new_name, displaced);
	memcpy(lookup.lookup.name, rename->new_name, sizeof(lookup.lookup.name));

	int error = peer_call(inode_home(lookup.inode), &lookup, &reply, &call->blocked_on);
	*displaced = reply.node.referent;
	return error == -ENOENT ? 0 : error;
}

/* Refuses to put a directory beneath itself. */
static int check_move(struct call *call, struct referent moved, uint64_t new_parent)
{
	uint64_t ancestor = part_directory(new_parent);

	for (unsigned depth = 0; S_ISDIR(moved.type) && ancestor != INODE_ROOT; depth++) {
		if (ancestor == moved.inode)
			return -EINVAL;
		if (depth == TREE_DEPTH_MAX)
			return -ELOOP;

		struct inode directory;
		int error = inode_get_anywhere(ancestor, &directory, &call->blocked_on);

		if (error)
			return error;
		ancestor = directory.parent;
	}
	return 0;
}

/* Runs while the moving directories are held, and gives way to any held ancestor. Of the moves that
 * would close a cycle together, the last to take its hold therefore meets all the others, held or
 * done. So moves are serialised just where they touch, and need no global lock. */
static int check_for_cycles(struct call *call)
{
	const struct rename_request *rename = &call->request.rename;
	const struct renamed_reply *parties = &call->reply.renamed;
	int error = check_move(call, parties->moved, rename->new_directory);

	if (!error && rename->mode == RENAME_MODE_EXCHANGE)
		error = check_move(call, parties->displaced, call->request.inode);
	return error;
}

static int check_parties(const struct renamed_reply *parties, enum rename_mode mode)
{
	if (!parties->moved.inode)
		return -ENOENT;
	if (!parties->displaced.inode)
		return mode == RENAME_MODE_EXCHANGE ? -ENOENT : 0;
	if (mode == RENAME_MODE_KEEP)
		return -EEXIST;
	if (mode == RENAME_MODE_EXCHANGE ||
	    S_ISDIR(parties->moved.type) == S_ISDIR(parties->displaced.type))
		return 0;
	return S_ISDIR(parties->moved.type) ? -ENOTDIR : -EISDIR;
}

static void plan_move(struct plan *plan, struct referent moved, uint64_t new_parent)
{
	plan_links(plan, moved.inode, 0, S_ISDIR(moved.type) ? part_directory(new_parent) : 0);
}

int handle_rename(struct call *call)
{
	const struct rename_request *rename = &call->request.rename;
	struct renamed_reply *parties = &call->reply.renamed;
	uint64_t from = call->request.inode, to = rename->new_directory;
	bool exchange = rename->mode == RENAME_MODE_EXCHANGE;
	struct plan plan;
	int error = find_destination(call, &parties->displaced);

	if (!error)
		error = entry_find(call, from, rename->name, &parties->moved);
	if (!error)
		error = check_parties(parties, rename->mode);
	if (error)
		return error;

	bool same_file = parties->moved.inode == parties->displaced.inode;
	bool moves_directory =
		part_directory(from) != part_directory(to) &&
		(S_ISDIR(parties->moved.type) || (exchange && S_ISDIR(parties->displaced.type)));

	/* Two names of one file are left alone, but the plan still shows that both exist. */
	plan_init(&plan);
	plan_entry(&plan, from, rename->name, parties->moved,
		   exchange || same_file ? parties->displaced : (struct referent){0});
	plan_entry(&plan, to, rename->new_name, parties->displaced, parties->moved);
	if (same_file)
		return change_run(call, &plan, NULL);
	if (inode_is_here(to))
		spreading_consider(to);
	plan_move(&plan, parties->moved, to);
	if (exchange)
		plan_move(&plan, parties->displaced, from);
	else if (parties->displaced.inode)
		plan_links(&plan, parties->displaced.inode, -1, 0);
	return spreading_run_removal(call, &plan,
				     exchange ? (struct referent){0} : parties->displaced,
				     moves_directory ? check_for_cycles : NULL);
}
