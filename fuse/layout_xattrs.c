/* Between layouts and text. */
#include "fuse/layout_xattrs.h"

#include "common/base/size.h"
#include "common/base/text.h"
#include "fuse/mount.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX XATTR_LAYOUT_PREFIX

bool layout_xattr_is_one(const char *name)
{
	return strncmp(name, PREFIX, strlen(PREFIX)) == 0;
}

static int print_targets(const struct striping *striping, char value[XATTR_VALUE_BYTES_MAX])
{
	int length = 0;

	for (uint32_t i = 0; i < striping->object_count; i++)
		length += snprintf(value + length, XATTR_VALUE_BYTES_MAX - (size_t)length, "%s%u",
				   i ? "," : "", striping_target(striping, i));
	return length;
}

static int print_number(uint64_t number, char value[XATTR_VALUE_BYTES_MAX])
{
	return snprintf(value, XATTR_VALUE_BYTES_MAX, "%ju", (uintmax_t)number);
}

int layout_xattr_get(uint64_t number, const char *name, char value[XATTR_VALUE_BYTES_MAX])
{
	struct inode inode;
	int error = names_get(mount.client, number, &inode);

	if (error)
		return error;

	struct weft_layout layout = layout_of_inode(mount.client, &inode);

	if (strcmp(name, PREFIX "stripe_size") == 0)
		return print_number(layout.stripe_size, value);
	if (strcmp(name, PREFIX "stripe_count") == 0)
		return print_number(layout.stripe_count, value);
	if (strcmp(name, PREFIX "local") == 0 && S_ISDIR(inode.mode))
		return print_number(inode.policy.local, value);
	if (strcmp(name, PREFIX "spread") == 0 && S_ISDIR(inode.mode))
		return print_number(inode.part_count > 0, value);
	if (strcmp(name, PREFIX "targets") == 0 && S_ISREG(inode.mode))
		return print_targets(&inode.striping, value);
	return -ENODATA;
}

static int parse_count(const char *text, uint32_t *count)
{
	if (!*text || text[strspn(text, "0123456789")])
		return -EINVAL;

	unsigned long long number = strtoull(text, NULL, 10);

	*count = number == 0 || number > TARGETS_MAX ? TARGETS_MAX : (uint32_t)number;
	return 0;
}

static int parse(const char *name, const char *text, struct set_inode_request *set)
{
	struct layout_policy *policy = &set->policy;

	if (strcmp(name, PREFIX "stripe_size") == 0)
		return size_parse(text, &policy->strip_bytes) ||
				       !strip_bytes_valid(policy->strip_bytes)
			       ? -EINVAL
			       : 0;
	if (strcmp(name, PREFIX "stripe_count") == 0)
		return parse_count(text, &policy->object_count);
	if (strcmp(name, PREFIX "local") == 0) {
		set->fields = FIELD_LOCAL;
		policy->local = strcmp(text, "1") == 0;
		return policy->local || strcmp(text, "0") == 0 ? 0 : -EINVAL;
	}
	if (strcmp(name, PREFIX "spread") == 0) {
		set->fields = FIELD_SPREAD;
		return strcmp(text, "1") == 0 ? 0 : -EINVAL;
	}
	return strcmp(name, PREFIX "targets") == 0 ? -EPERM : -EINVAL;
}

int layout_xattr_set(uint64_t number, const char *name, struct blob value, struct inode *inode)
{
	struct set_inode_request set = {FIELD_LAYOUT};
	char text[64] = "";

	if (value.bytes == 0 || value.bytes >= sizeof(text) ||
	    memchr(value.data, 0, value.bytes - 1))
		return -EINVAL;
	memcpy(text, value.data, value.bytes);

	int error = parse(name, text_trim(text), &set);
	return error ? error : names_set(mount.client, number, set, inode);
}
