/* Giving an inode another name, and taking one away. */
#include "server/changes/coordinator.h"
#include "server/changes/handlers.h"
#include "server/changes/spreading.h"
#include "server/metadata/entries.h"
#include "server/metadata/inodes.h"

int handle_link(struct call *call)
{
	const struct link_request *link = &call->request.link;
	struct referent existing;
	struct inode linked;
	struct plan plan;
	int error = inode_get_anywhere(link->inode, &linked, &call->blocked_on);

	if (!error)
		error = entry_find(call, call->request.inode, link->name, &existing);
	if (error)
		return error;
	if (existing.inode)
		return -EEXIST;

	call->reply.node.referent = (struct referent){link->inode, linked.mode & S_IFMT};
	plan_init(&plan);
	plan_entry(&plan, call->request.inode, link->name, existing, call->reply.node.referent);
	plan_links(&plan, link->inode, 1, 0);
	spreading_consider(call->request.inode);
	return change_run(call, &plan, NULL);
}

int handle_remove(struct call *call)
{
	const struct remove_request *remove = &call->request.remove;
	struct referent *victim = &call->reply.node.referent;
	struct plan plan;
	int error = entry_find(call, call->request.inode, remove->name, victim);

	if (error)
		return error;
	if (!victim->inode)
		return -ENOENT;
	if (S_ISDIR(victim->type) != remove->directory)
		return remove->directory ? -ENOTDIR : -EISDIR;

	plan_init(&plan);
	plan_entry(&plan, call->request.inode, remove->name, *victim, (struct referent){0});
	plan_links(&plan, victim->inode, -1, 0);
	return spreading_run_removal(call, &plan, *victim, NULL);
}
