/* The records of TABLE_INODE_VALUES, and the requests about them. */
#include "server/metadata/inode_values.h"

#include "layout/acl.h"
#include "server/db/db.h"
#include "server/db/space.h"
#include "server/db/state.h"
#include "server/metadata/inodes.h"
#include "server/sessions/results.h"

#include "server/metadata/open_files.h"
#include <endian.h>
#include <string.h>

#define COUNTERS_MAX 65536 /* on one file; one that is 0 does not count */

static struct key key_of_value(uint64_t inode, enum value_kind kind, const void *name, size_t bytes)
{
	struct key key = key_of_pair(TABLE_INODE_VALUES, inode, kind);

	key_append(&key, name, bytes);
	return key;
}

static struct key key_of_xattr(uint64_t inode, const char *name)
{
	return key_of_value(inode, VALUE_XATTR, name, strlen(name));
}

bool inode_values_get_xattr(uint64_t inode, const char *name, struct codec *output)
{
	return db_get_bytes(key_of_xattr(inode, name), output);
}

bool inode_values_has_xattr(uint64_t inode, const char *name)
{
	struct codec value;

	codec_init_encoder(&value, RECORD_BYTES_MAX);

	bool exists = inode_values_get_xattr(inode, name, &value);

	codec_fini(&value);
	return exists;
}

void inode_values_change_xattr(uint64_t inode, const struct xattr_step *xattr)
{
	if (xattr->removes) {
		db_delete(key_of_xattr(inode, xattr->name));
		return;
	}
	db_put_bytes(key_of_xattr(inode, xattr->name), xattr->value);
	if (acl_flag_of_name(xattr->name))
		state_require(FEATURE_ACLS);
}

void inode_values_put_symlink(uint64_t inode, struct blob destination)
{
	db_put_bytes(key_of_pair(TABLE_INODE_VALUES, inode, VALUE_SYMLINK), destination);
}

void inode_values_delete(const struct inode *inode)
{
	struct key all = key_of(TABLE_INODE_VALUES, inode->number);

	if (S_ISLNK(inode->mode) || inode->xattr_count || (inode->flags & INODE_COUNTED))
		db_delete_between(all, key_after(all));
}

static int reply_with(struct call *call, struct key key, int error_if_missing)
{
	struct inode inode;

	if (!db_get_bytes(key, &call->output)) {
		int error = inode_get_unheld(call->request.inode, &inode, &call->blocked_on);

		return error ? error : error_if_missing;
	}
	call->reply.bytes = codec_output(&call->output);
	return call->output.error;
}

int handle_read_symlink(struct call *call)
{
	return reply_with(call, key_of_pair(TABLE_INODE_VALUES, call->request.inode, VALUE_SYMLINK),
			  -EINVAL);
}

int handle_get_xattr(struct call *call)
{
	const struct request *request = &call->request;
	struct inode inode;
	int error = reply_with(call, key_of_xattr(request->inode, request->xattr.name), -ENODATA);

	if (error || acl_flag_of_name(request->xattr.name) != INODE_ACCESS_ACL)
		return error;
	if (acl_check(call->reply.bytes) != 0)
		return -EIO;
	error = inode_get(request->inode, &inode);
	if (!error)
		acl_take_mode(call->output.data, call->reply.bytes.bytes, inode.mode);
	return error;
}

int handle_list_xattrs(struct call *call)
{
	struct key all = key_of_pair(TABLE_INODE_VALUES, call->request.inode, VALUE_XATTR);
	struct scan scan;

	for (scan_init(&scan, all, key_after(all)); scan_next(&scan);) {
		codec_fixed(&call->output, (char *)scan.key.data + all.length,
			    scan.key.bytes - all.length);
		codec_fixed(&call->output, &(char){'\0'}, 1);
	}
	scan_fini(&scan);
	call->reply.bytes = codec_output(&call->output);
	return call->output.error;
}

static void codec_counter(struct codec *codec, void *value)
{
	codec_i64(codec, value);
}

static uint32_t count_counters(const struct inode *inode)
{
	struct key all = key_of_pair(TABLE_INODE_VALUES, inode->number, VALUE_COUNTER);
	uint32_t count = 0;
	struct scan scan;

	if (!(inode->flags & INODE_COUNTED))
		return 0;
	for (scan_init(&scan, all, key_after(all)); scan_next(&scan);)
		count++;
	scan_fini(&scan);
	return count;
}

/* Notes that a file gains a counter, or with -1 that it loses one. Returns 0 or -ENOSPC. */
static int admit_counter(const struct inode *inode, int change)
{
	struct open_file closed = {0}, *file = open_file_find(inode->number);

	file = file ? file : &closed;
	if (!file->counters_counted)
		file->counter_count = count_counters(inode);
	file->counters_counted = true;
	if (change > 0 && (file->counter_count >= COUNTERS_MAX || space_for_names() != 0))
		return -ENOSPC;
	file->counter_count += (uint32_t)change;
	return 0;
}

int handle_count(struct call *call)
{
	const struct count_request *count = &call->request.count;
	struct key key = key_of_value(call->request.inode, VALUE_COUNTER,
				      &(uint64_t){htobe64(count->key)}, sizeof(count->key));
	int64_t previous = 0, value = count->value;
	struct inode inode;
	int error = inode_get(call->request.inode, &inode);

	if (error)
		return error;
	db_get(key, codec_counter, &previous);
	if (count->add && __builtin_add_overflow(previous, count->value, &value))
		return -EOVERFLOW;
	if ((previous == 0) != (value == 0) && admit_counter(&inode, previous == 0 ? 1 : -1) != 0)
		return -ENOSPC;
	if (value != 0)
		db_put(key, codec_counter, &value);
	else
		db_delete(key);
	if (!(inode.flags & INODE_COUNTED)) {
		inode.flags |= INODE_COUNTED;
		inode_put(&inode);
	}
	call->reply.number = previous;
	result_stage(call);
	db_commit();
	return 0;
}
