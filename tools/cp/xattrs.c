/* Extended attributes and ACLs. */
#include "tools/cp/xattrs.h"

#include "layout/acl.h"

#include <linux/limits.h>
#include <string.h>

/* ext4 says ENOSPC when a file's one block of attributes is full. */
static bool is_refusal(int error)
{
	return error == -EOPNOTSUPP || error == -EPERM || error == -EACCES || error == -ENODATA ||
	       error == -E2BIG || error == -ERANGE || error == -ENOSPC || error == -EINVAL;
}

/* Returns the value's length, or an error. */
static int get_from_source(const struct item *item, const char *name, char value[XATTR_SIZE_MAX])
{
	const struct volume *from = item->route->from;

	return from->calls->get_xattr(from->client, item->source, name, value, XATTR_SIZE_MAX);
}

static int copy_one(const struct item *item, const char *path, const char *name)
{
	const struct volume *to = item->route->to;
	char value[XATTR_SIZE_MAX];
	int result = get_from_source(item, name, value);

	if (result >= 0)
		result = to->calls->set_xattr(to->client, path, name, value, (size_t)result);
	return result;
}

static int copy_access_acl(const struct item *item, const char *path, uint32_t *mode)
{
	const struct volume *to = item->route->to;
	char value[XATTR_SIZE_MAX];
	int result = get_from_source(item, XATTR_ACCESS_ACL, value);

	if (result < 0)
		return result;

	struct blob acl = {value, (size_t)result};
	uint32_t narrow = ~(uint32_t)S_IRWXG;

	if (acl_check(acl) == 0) {
		narrow |= acl_mode_without(acl);
		/* A temporary file stays private until it has its owners. */
		if (strcmp(path, item->destination) != 0)
			acl_take_mode(value, acl.bytes, S_IRUSR | S_IWUSR);
	}
	result = to->calls->set_xattr(to->client, path, XATTR_ACCESS_ACL, value, acl.bytes);
	if (result < 0)
		*mode &= narrow;
	return result;
}

/* Returns the flags of the ACLs that the source has, which are left for later; or an error. */
static int copy_all_but_acls(const struct item *item, const char *path)
{
	const struct volume *from = item->route->from;
	char names[XATTR_LIST_MAX];
	int bytes =
		item->file_info.may_have_xattrs
			? from->calls->list_xattrs(from->client, item->source, names, sizeof(names))
			: 0;
	uint32_t acls = 0;

	if (bytes < 0 && !is_refusal(bytes))
		return bytes;
	for (int at = 0; at < bytes; at += (int)strlen(names + at) + 1) {
		uint32_t flag = acl_flag_of_name(names + at);
		int error = flag ? 0 : copy_one(item, path, names + at);

		if (error && !is_refusal(error))
			return error;
		acls |= flag;
	}
	return (int)acls;
}

/* ACLs go last, since they may forbid the others. The copy loses any that it does not get from the
 * source: it may have inherited them, or have them from an earlier run. */
static int copy_all(const struct item *item, const char *path, uint32_t *mode, bool may_have_acls)
{
	const struct volume *to = item->route->to;
	int acls = copy_all_but_acls(item, path);
	uint32_t unwanted = 0;

	if (acls < 0 || S_ISLNK(*mode))
		return MIN(acls, 0);

	int error = acls & INODE_DEFAULT_ACL ? copy_one(item, path, XATTR_DEFAULT_ACL) : -ENODATA;

	if (error && !is_refusal(error))
		return error;
	unwanted |= error && S_ISDIR(*mode) ? INODE_DEFAULT_ACL : 0;
	error = acls & INODE_ACCESS_ACL ? copy_access_acl(item, path, mode) : -ENODATA;
	if (error && !is_refusal(error))
		return error;
	unwanted |= error ? INODE_ACCESS_ACL : 0;
	error = unwanted && may_have_acls ? to->calls->remove_acls(to->client, path, unwanted) : 0;
	return is_refusal(error) ? 0 : error;
}

int xattrs_copy(const struct item *item, const char *path, uint32_t *mode)
{
	return copy_all(item, path, mode, true);
}

int xattrs_update(const struct item *item, const struct file_info *existing)
{
	const struct volume *to = item->route->to;
	struct weft_stat values = {.mode = existing->stat.mode};
	int error = copy_all(item, item->destination, &values.mode, existing->may_have_xattrs);

	if (error || values.mode == existing->stat.mode)
		return error;
	return to->calls->set_stat(to->client, item->destination, WEFT_NOFOLLOW, WEFT_SET_MODE,
				   &values);
}
