/* Extended attributes. ACLs are among them: the kernel enforces those, and the daemons keep them
 * in step with modes. */
#include "fuse/handlers.h"
#include "fuse/held.h"
#include "fuse/held_files.h"
#include "fuse/layout_xattrs.h"
#include "fuse/set_id.h"
#include "layout/acl.h"

#include <string.h>
#include <sys/xattr.h>

/* Fetches a value or the list of names, unless the inode is known to have none. */
static int fetch(struct request request, char value[XATTR_VALUE_BYTES_MAX], int if_none)
{
	struct inode inode;
	int error = nodes_get(request.inode, &inode, &(double){0});

	if (error || inode.xattr_count == 0)
		return error ? error : if_none;

	int length = names_read_bytes(mount.client, request, value, XATTR_VALUE_BYTES_MAX);
	return length > (int)XATTR_VALUE_BYTES_MAX ? -E2BIG : length;
}

/* The kernel asks whenever it has fetched the attributes to check a permission, so for an inode
 * without the ACL this must need no request. With no cache, those attributes are the last known.
 *
 * It keeps the answer even if no recall will follow, unless a notice comes first. That also makes
 * it ignore attributes that are on their way. So it gets none for an open file, nor for what may be
 * a permission check: the owner's need no ACL. */
static int fetch_acl(struct request request, uid_t caller, char value[XATTR_VALUE_BYTES_MAX])
{
	uint32_t flag = acl_flag_of_name(request.xattr.name);
	struct inode inode = mount.cache_us ? (struct inode){0} : nodes_last_known(request.inode);
	double seconds = 0;
	int error = inode.mode ? 0 : nodes_get(request.inode, &inode, &seconds);

	if (error)
		return error;
	if (seconds == 0 && caller == inode.uid && nodes_count_use(request.inode, USE_OPEN, 0) == 0)
		kernel_forget_attributes(request.inode);
	if (!(inode.flags & flag))
		return -ENODATA;
	return names_read_bytes(mount.client, request, value, XATTR_VALUE_BYTES_MAX);
}

static void reply_value(fuse_req_t request, const char *value, int length, size_t capacity)
{
	if (length < 0)
		reply_status(request, length);
	else if (capacity == 0)
		fuse_reply_xattr(request, (size_t)length);
	else if ((size_t)length > capacity)
		reply_status(request, -ERANGE);
	else
		fuse_reply_buf(request, value, (size_t)length);
}

static int get(uint64_t number, const char *name, uid_t caller, char value[XATTR_VALUE_BYTES_MAX])
{
	struct request request = {OP_GET_XATTR, number};

	if (!xattr_name_valid(name))
		return strcmp(name, XATTR_CAPABILITY) == 0 ? -ENODATA : -EOPNOTSUPP;
	if (layout_xattr_is_one(name)) {
		int error = held_deliver(number, HELD_FILE, DELIVERY_EARLY);

		return error ? error : layout_xattr_get(number, name, value);
	}

	if (acl_flag_of_name(name) == INODE_ACCESS_ACL)
		nodes_note_acl_shown(number);

	int is_held = held_files_get(number, &(struct inode){0});

	if (is_held)
		return is_held < 0 ? is_held : -ENODATA;
	strncpy(request.xattr.name, name, NAME_BYTES_MAX);
	return acl_flag_of_name(name) ? fetch_acl(request, caller, value)
				      : fetch(request, value, -ENODATA);
}

static void on_getxattr(fuse_req_t request, fuse_ino_t number, const char *name, size_t capacity)
{
	char value[XATTR_VALUE_BYTES_MAX];

	request_begin(request);
	reply_value(request, value, get(number, name, fuse_req_ctx(request)->uid, value), capacity);
}

static int drop_trusted(char *names, int length)
{
	int kept = 0;

	for (int at = 0, bytes; at < length; at += bytes) {
		bytes = (int)strnlen(names + at, (size_t)(length - at - 1)) + 1;
		if (strncmp(names + at, "trusted.", strlen("trusted.")) != 0) {
			memmove(names + kept, names + at, (size_t)bytes);
			kept += bytes;
		}
	}
	return kept;
}

static void on_listxattr(fuse_req_t request, fuse_ino_t number, size_t capacity)
{
	char names[XATTR_VALUE_BYTES_MAX];

	request_begin(request);

	int length = fetch((struct request){OP_LIST_XATTRS, number}, names, 0);
	if (length > 0 && fuse_req_ctx(request)->uid != 0)
		length = drop_trusted(names, length);
	reply_value(request, names, length, capacity);
}

static int change(fuse_req_t request, uint64_t number, const char *name, struct blob value,
		  enum xattr_mode mode)
{
	struct xattr_request xattr = {.value = value, .mode = mode};
	struct asked asked = nodes_ask(number);
	struct inode inode;
	int error = xattr_name_valid(name) ? 0 : -EOPNOTSUPP;

	if (acl_flag_of_name(name) == INODE_ACCESS_ACL && mode != XATTR_MODE_REMOVE)
		error = set_id_clear_with_acl(request, number, &xattr);
	if (error)
		return error;
	strncpy(xattr.name, name, NAME_BYTES_MAX);
	if (!layout_xattr_is_one(name))
		error = names_set_xattr(mount.client, number, xattr, &inode);
	else
		error = mode == XATTR_MODE_REMOVE ? -EPERM
						  : layout_xattr_set(number, name, value, &inode);
	if (error)
		nodes_note_failure(number, error);
	else
		nodes_put_changed(&inode, asked);
	return error;
}

/* `cp -a` sets a file's mode as an ACL. Returns what held_files_set() does. */
static int set_while_held(uint64_t number, const char *name, struct blob value)
{
	if (acl_flag_of_name(name) != INODE_ACCESS_ACL || acl_check(value) != 0 ||
	    acl_is_extended(value))
		return held_deliver(number, HELD_ANY, DELIVERY_EARLY);
	return held_files_set(number, &(struct set_inode_request){FIELD_MODE, acl_mode(value)},
			      &(struct inode){0});
}

static void on_setxattr(fuse_req_t request, fuse_ino_t number, const char *name, const char *value,
			size_t bytes, int flags)
{
	enum xattr_mode mode = flags & XATTR_CREATE    ? XATTR_MODE_CREATE
			       : flags & XATTR_REPLACE ? XATTR_MODE_REPLACE
						       : XATTR_MODE_SET;

	request_begin(request);

	int result = set_while_held(number, name, (struct blob){value, bytes});

	if (result == 0)
		result = change(request, number, name, (struct blob){value, bytes}, mode);
	reply_status(request, MIN(result, 0));
}

static void on_removexattr(fuse_req_t request, fuse_ino_t number, const char *name)
{
	request_begin(request);
	reply_status(request, change(request, number, name, (struct blob){0}, XATTR_MODE_REMOVE));
}

void xattrs_add_handlers(struct fuse_lowlevel_ops *table)
{
	table->getxattr = on_getxattr;
	table->listxattr = on_listxattr;
	table->setxattr = on_setxattr;
	table->removexattr = on_removexattr;
}
