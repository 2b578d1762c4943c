/* The records of TABLE_INODE_VALUES, and the requests about them. */
#include "server/metadata/inode_values.h"

#include "common/base/clock.h"
#include "server/db/db.h"
#include "server/db/space.h"
#include "server/metadata/inodes.h"
#include "server/metadata/sizes.h"
#include "server/sessions/results.h"

#include "server/metadata/open_files.h"
#include <endian.h>
#include <string.h>

#define XATTRS_MAX 256     /* on one inode, so that their names fit listxattr(2)'s 64 KiB */
#define COUNTERS_MAX 65536 /* on one file; one that is 0 does not count */

static struct key key_of_value(uint64_t inode, enum value_kind kind, const void *name, size_t bytes)
{
	struct key key = key_of_pair(TABLE_INODE_VALUES, inode, kind);

	key_append(&key, name, bytes);
	return key;
}

static struct key key_of_xattr(const struct request *request)
{
	return key_of_value(request->inode, VALUE_XATTR, request->xattr.name,
			    strlen(request->xattr.name));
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
	return reply_with(call, key_of_xattr(&call->request), -ENODATA);
}

static int check_xattr_change(const struct inode *inode, enum xattr_mode mode, bool exists)
{
	if (exists && mode == XATTR_MODE_CREATE)
		return -EEXIST;
	if (!exists && (mode == XATTR_MODE_REPLACE || mode == XATTR_MODE_REMOVE))
		return -ENODATA;
	if (!exists && inode->xattr_count >= XATTRS_MAX)
		return -ENOSPC;
	return mode == XATTR_MODE_REMOVE ? 0 : space_for_names();
}

int handle_set_xattr(struct call *call)
{
	const struct xattr_request *xattr = &call->request.xattr;
	struct key key = key_of_xattr(&call->request);
	struct inode inode;
	int error = inode_get_unheld(call->request.inode, &inode, &call->blocked_on);

	if (error)
		return error;

	bool existed = db_get_bytes(key, &call->output), stays = xattr->mode != XATTR_MODE_REMOVE;

	error = check_xattr_change(&inode, xattr->mode, existed);
	if (error)
		return error;
	if (stays)
		db_put_bytes(key, xattr->value);
	else
		db_delete(key);
	inode.xattr_count += (uint32_t)stays - (uint32_t)existed;
	inode_touch(&inode, clock_timestamp());
	inode_put(&inode);
	size_present(&call->reply.node, &inode, call->session);
	result_stage(call);
	db_commit();
	return 0;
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
