/* The rules are those of setattr_should_drop_suidgid(), chown_common() and posix_acl_update_mode()
 * in Linux. */
#include "fuse/set_id.h"

#include "fuse/callers.h"
#include "fuse/nodes.h"

static uint32_t bits_to_clear(fuse_req_t request, const struct inode *inode)
{
	uint32_t bits = S_ISDIR(inode->mode) ? 0 : inode->mode & (S_ISUID | S_ISGID);

	if (!bits || caller_may_keep_set_id(request))
		return 0;
	if ((bits & S_ISGID) && !(inode->mode & S_IXGRP) && caller_is_in_group(request, inode->gid))
		bits &= ~(uint32_t)S_ISGID;
	return bits;
}

/* The mode is fetched first, since an old one would undo a chmod on another mount. */
static int add_mode(fuse_req_t request, struct inode inode, struct set_inode_request *set)
{
	if (!bits_to_clear(request, &inode))
		return 0;

	int error = names_get(mount.client, inode.number, &inode);

	if (!error) {
		set->fields |= FIELD_MODE;
		set->mode = inode.mode & ~bits_to_clear(request, &inode);
	}
	return error;
}

int set_id_clear_with(fuse_req_t request, uint64_t number, struct set_inode_request *set)
{
	struct inode inode = nodes_last_known(number);
	/* chown(-1, -1) has no fields. Anyone can send it, but only the owner may change a mode. */
	bool clears = set->fields ? set->fields & (FIELD_SIZE | FIELD_UID | FIELD_GID)
				  : fuse_req_ctx(request)->uid == inode.uid;

	return clears ? add_mode(request, inode, set) : 0;
}

int set_id_clear_with_acl(fuse_req_t request, uint64_t number, struct xattr_request *xattr)
{
	struct inode inode;
	int error = nodes_get(number, &inode, &(double){0});

	xattr->clears_set_gid = !error && !caller_is_in_group(request, inode.gid) &&
				!caller_may_keep_set_id(request);
	return error;
}

int set_id_clear(fuse_req_t request, struct open_inode *file)
{
	struct set_inode_request set = {0};
	int error = add_mode(request, open_inode_latest(file), &set);

	if (error || !set.fields)
		return error;
	error = names_set_open(file, set, &(struct inode){0});
	nodes_note_failure(open_inode_number(file), error);
	kernel_forget_attributes(open_inode_number(file));
	return error;
}
