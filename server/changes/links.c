/* Giving an inode another name, and taking one away. */
#include "server/changes/coordinator.h"
#include "server/changes/handlers.h"
#include "server/metadata/entries.h"
#include "server/metadata/inodes.h"
#include "server/net/peers.h"

int handle_link(struct call *call)
{
	const struct link_request *link = &call->request.link;
	struct request get = {OP_GET_INODE, link->inode};
	struct referent existing;
	union reply linked;
	struct plan plan;
	int error = inode_is_here(link->inode)
			    ? inode_get(link->inode, &linked.node.inode)
			    : peer_call(inode_home(link->inode), &get, &linked, &call->blocked_on);

	if (!error)
		error = entry_find(call->request.inode, link->name, &existing, &call->blocked_on);
	if (error)
		return error;
	if (existing.inode)
		return -EEXIST;

	call->reply.node.referent = (struct referent){link->inode, linked.node.inode.mode & S_IFMT};
	plan_init(&plan);
	plan_entry(&plan, call->request.inode, link->name, existing, call->reply.node.referent);
	plan_links(&plan, link->inode, 1, 0);
	return change_run(call, &plan, NULL);
}

int handle_remove(struct call *call)
{
	const struct remove_request *remove = &call->request.remove;
	struct referent *victim = &call->reply.node.referent;
	struct plan plan;
	int error = entry_find(call->request.inode, remove->name, victim, &call->blocked_on);

	if (error)
		return error;
	if (!victim->inode)
		return -ENOENT;
	if (S_ISDIR(victim->type) != remove->directory)
		return remove->directory ? -ENOTDIR : -EISDIR;

	plan_init(&plan);
	plan_entry(&plan, call->request.inode, remove->name, *victim, (struct referent){0});
	plan_links(&plan, victim->inode, -1, 0);
	return change_run(call, &plan, NULL);
}
