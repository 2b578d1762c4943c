/* An attribute and its inode's count, flags and mode change in one plan. */
#include "server/changes/xattrs.h"

#include "layout/acl.h"
#include "server/changes/handlers.h"
#include "server/changes/spreading.h"
#include "server/db/space.h"
#include "server/metadata/inode_values.h"
#include "server/metadata/inodes.h"

#define XATTRS_MAX 256 /* on one inode, so that their names fit listxattr(2)'s 64 KiB */

struct blob xattrs_inherit(struct inode *inode, const struct inode *directory, uint32_t masked_bits,
			   struct codec *output)
{
	if (S_ISLNK(inode->mode) || !(directory->flags & INODE_DEFAULT_ACL) ||
	    !inode_values_get_xattr(directory->number, XATTR_DEFAULT_ACL, output))
		return (struct blob){0};

	struct blob acl = codec_output(output);

	if (acl_check(acl) != 0)
		return (struct blob){0};
	inode->mode = (inode->mode | masked_bits) & (~(uint32_t)ACCESSPERMS | acl_mode(acl));
	inode->flags |= (acl_is_extended(acl) ? INODE_ACCESS_ACL : 0) |
			(S_ISDIR(inode->mode) ? INODE_DEFAULT_ACL : 0);
	inode->xattr_count = (uint32_t)__builtin_popcount(inode->flags & INODE_ACLS);
	return acl;
}

void xattrs_plan_inherited(struct plan *plan, const struct inode *inode, struct blob acl)
{
	if (inode->flags & INODE_ACCESS_ACL)
		plan_xattr(plan, inode->number, XATTR_ACCESS_ACL, &acl);
	if (inode->flags & INODE_DEFAULT_ACL)
		plan_xattr(plan, inode->number, XATTR_DEFAULT_ACL, &acl);
}

/* Returns whether the attribute is to be stored, or an error. */
static int vet_plain(enum xattr_mode mode, bool exists)
{
	if (exists && mode == XATTR_MODE_CREATE)
		return -EEXIST;
	if (!exists && (mode == XATTR_MODE_REPLACE || mode == XATTR_MODE_REMOVE))
		return -ENODATA;
	return mode != XATTR_MODE_REMOVE;
}

/* Likewise, and changes the mode to match. As on Linux, it does not matter whether there is one. */
static int vet_acl(const struct xattr_request *xattr, uint32_t flag, struct inode *inode)
{
	if (S_ISLNK(inode->mode))
		return -EOPNOTSUPP;
	if (xattr->mode == XATTR_MODE_REMOVE || acl_is_empty(xattr->value))
		return false;

	int error = acl_check(xattr->value);

	if (error)
		return error;
	if (flag == INODE_DEFAULT_ACL)
		return S_ISDIR(inode->mode) ? true : -EINVAL;
	inode->mode &= ~(uint32_t)(ACCESSPERMS | (xattr->clears_set_gid ? S_ISGID : 0));
	inode->mode |= acl_mode(xattr->value);
	return acl_is_extended(xattr->value);
}

int handle_set_xattr(struct call *call)
{
	const struct xattr_request *xattr = &call->request.xattr;
	uint32_t flag = acl_flag_of_name(xattr->name);
	struct inode inode;
	struct plan plan;
	int error = inode_get_unheld(call->request.inode, &inode, &call->blocked_on);

	if (error)
		return error;

	bool existed = inode_values_has_xattr(inode.number, xattr->name);
	int stays = flag ? vet_acl(xattr, flag, &inode) : vet_plain(xattr->mode, existed);

	if (stays < 0)
		return stays;
	if (stays)
		error = !existed && inode.xattr_count >= XATTRS_MAX ? -ENOSPC : space_for_names();
	if (error)
		return error;

	plan_init(&plan);
	inode.xattr_count += (uint32_t)stays - (uint32_t)existed;
	inode.flags = stays ? inode.flags | flag : inode.flags & ~flag;
	inode_touch(&inode, plan.time);
	plan_put(&plan, &inode, (struct blob){0});
	plan_xattr(&plan, inode.number, xattr->name, stays ? &xattr->value : NULL);
	call->reply.node.referent = (struct referent){inode.number, inode.mode & S_IFMT};
	return spreading_run_update(call, &plan, false);
}
