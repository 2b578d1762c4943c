/* Extended attributes. */
#include "tools/cp/xattrs.h"

#include <linux/limits.h>
#include <string.h>

/* ext4 says ENOSPC when a file's one block of attributes is full. */
static bool is_refusal(int error)
{
	return error == -EOPNOTSUPP || error == -EPERM || error == -EACCES || error == -ENODATA ||
	       error == -E2BIG || error == -ERANGE || error == -ENOSPC || error == -EINVAL;
}

static int copy_one(const struct item *item, const char *path, const char *name)
{
	const struct volume *from = item->route->from, *to = item->route->to;
	char value[XATTR_SIZE_MAX];
	int result = from->calls->get_xattr(from->client, item->source, name, value, sizeof(value));

	if (result >= 0)
		result = to->calls->set_xattr(to->client, path, name, value, (size_t)result);
	return is_refusal(result) ? 0 : result;
}

int xattrs_copy(const struct item *item, const char *path)
{
	const struct volume *from = item->route->from;
	char names[XATTR_LIST_MAX];
	int bytes =
		item->file_info.may_have_xattrs
			? from->calls->list_xattrs(from->client, item->source, names, sizeof(names))
			: 0;
	int error = is_refusal(bytes) ? 0 : MIN(bytes, 0);

	for (int at = 0; !error && at < bytes; at += (int)strlen(names + at) + 1)
		error = copy_one(item, path, names + at);
	return error;
}
