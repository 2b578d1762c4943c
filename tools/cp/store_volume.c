/* A store as a side of a copy. The library's public calls walk their whole path, a request a name.
 * The calls that every file needs go by inode number here, which cuts its requests to five. */
#include "common/base/failure.h"
#include "tools/cp/volume.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <weft_internal.h>

#define LOSS_TEXT_MAX 256

struct known_path {
	struct weft *client;
	uint64_t inode;
	uint32_t acl_flags;
	bool is_new; /* this thread made it, under a name that no other uses */
	char path[PATH_MAX];
};

/* A thread tends to stay in one directory on each side, and finishes the file that it made or
 * looked at last. */
static __thread struct known_path directories[2], last_file;
static __thread size_t latest_directory;

static bool knows(const struct known_path *known, struct weft *client, const char *path,
		  size_t bytes)
{
	return known->client == client && strncmp(known->path, path, bytes) == 0 &&
	       !known->path[bytes];
}

static void learn(struct known_path *known, struct weft *client, const char *path, size_t bytes)
{
	known->client = client;
	*(char *)mempcpy(known->path, path, bytes) = '\0';
}

static int find_directory_of(struct weft *client, const char *path, uint64_t *directory)
{
	size_t bytes = (size_t)(basename(path) - path);
	struct known_path *known = &directories[latest_directory];
	struct referent referent = {0};
	int error = 0;

	failure_clear();
	if (strlen(path) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (!knows(known, client, path, bytes)) {
		latest_directory = !latest_directory;
		known = &directories[latest_directory];
	}
	if (!knows(known, client, path, bytes)) {
		learn(known, client, path, bytes);
		error = path_find(client, known->path, 0, &referent);
		known->inode = referent.inode;
		known->client = error ? NULL : client;
	}
	*directory = known->inode;
	return error;
}

void store_volume_forget(void)
{
	directories[0].client = directories[1].client = last_file.client = NULL;
}

/* Follows no last symbolic link. */
static int find_inode_of(struct weft *client, const char *path, struct referent *referent)
{
	uint64_t directory;

	if (!name_valid(basename(path)))
		return path_find(client, path, WEFT_NOFOLLOW, referent);
	int error = find_directory_of(client, path, &directory);
	return error ? error : names_find(client, directory, basename(path), referent);
}

static struct file_info info_of(struct weft *client, const struct inode *inode)
{
	struct file_info file_info = {.may_have_xattrs = inode->xattr_count > 0,
				      .is_being_written = inode->flags & INODE_WRITING};

	stat_of_inode(client, inode, &file_info.stat);
	return file_info;
}

static int get_inode_of(struct weft *client, const char *path, unsigned flags, struct inode *inode)
{
	bool is_by_name = (flags & WEFT_NOFOLLOW) && name_valid(basename(path));
	struct referent referent;
	uint64_t directory;

	failure_clear();
	int error = is_by_name ? find_directory_of(client, path, &directory)
			       : path_find(client, path, flags, &referent);
	if (!error)
		error = is_by_name ? names_lookup(client, directory, basename(path), inode)
				   : names_get(client, referent.inode, inode);
	return error;
}

static void learn_file(struct weft *client, const char *path, const struct inode *inode,
		       bool is_new)
{
	learn(&last_file, client, path, strlen(path));
	last_file.inode = inode->number;
	last_file.is_new = is_new;
	last_file.acl_flags = inode->flags & INODE_ACLS;
}

static int store_stat(struct weft *client, const char *path, unsigned flags,
		      struct file_info *file_info)
{
	struct inode inode;
	int error = get_inode_of(client, path, flags, &inode);

	if (!error)
		*file_info = info_of(client, &inode);
	return path_error(error);
}

static int store_set_stat(struct weft *client, const char *path, unsigned flags, unsigned fields,
			  const struct weft_stat *values)
{
	const struct set_inode_request set = {
		.fields = fields,
		.mode = values->mode,
		.uid = values->uid,
		.gid = values->gid,
		.accessed = {values->accessed.seconds, values->accessed.nanoseconds},
		.modified = {values->modified.seconds, values->modified.nanoseconds},
	};

	if (!knows(&last_file, client, path, strlen(path)))
		return weft_set_stat(client, path, flags, fields, values);
	last_file.client = NULL;
	return path_error(names_set(client, last_file.inode, set, &(struct inode){0}));
}

static int store_rename(struct weft *client, const char *from, const char *to, unsigned flags)
{
	uint64_t old_directory, new_directory;
	int error = find_directory_of(client, from, &old_directory);

	if (!error)
		error = find_directory_of(client, to, &new_directory);
	if (!error)
		error = names_rename(client, old_directory, basename(from), new_directory,
				     basename(to), flags, &(struct renamed_reply){0});
	return path_error(error);
}

static int store_create_file(struct weft *client, const char *path, union handle *handle)
{
	struct make_request make = {
		.mode = S_IFREG | 0600, .uid = geteuid(), .gid = getegid(), .access = ACCESS_WRITE};
	struct node_reply made;
	uint64_t directory;
	int error = find_directory_of(client, path, &directory);

	if (!error)
		error = name_copy(make.name, basename(path));
	if (!error)
		error = file_create(client, directory, &make, &made, &handle->file);
	if (error)
		return path_error(error);
	learn_file(client, path, &made.inode, true);
	return 0;
}

static int open_for(uint32_t access, struct weft *client, const char *path, union handle *handle)
{
	struct referent referent;
	int error = find_inode_of(client, path, &referent);

	if (!error && !S_ISREG(referent.type))
		return -ELOOP;
	if (!error)
		error = file_open(client, referent.inode, access, &(struct inode){0},
				  &handle->file);
	return path_error(error);
}

static int store_reopen_file(struct weft *client, const char *path, union handle *handle)
{
	return open_for(ACCESS_WRITE, client, path, handle);
}

static int store_open_file(struct weft *client, const char *path, union handle *handle)
{
	return open_for(ACCESS_READ, client, path, handle);
}

/* An entry on a lost target fails the listing, but only after the others have been visited. */
static int store_list(struct weft *client, const char *path, visit_entry *visit, void *context)
{
	const struct listed_entry *entry;
	struct weft_dir *dir;
	char loss[LOSS_TEXT_MAX] = "";
	int result = weft_opendir(client, path, &dir);

	if (result)
		return result;
	while (result == 0 && (result = dir_next(dir, &entry)) != 0) {
		if (result > 0) {
			const struct file_info file_info = info_of(client, &entry->inode);

			result = visit(context, entry->name, &file_info);
		} else if (result == -EIO && dir_skip(dir)) {
			snprintf(loss, sizeof(loss), "%s", failure_text(result));
			result = 0;
		}
	}
	weft_closedir(dir);
	return result == 0 && loss[0] ? failure(-EIO, "%s", loss) : result;
}

static int store_sync_directory(struct weft *client, const char *path)
{
	struct referent referent;
	int error = path_find(client, path, 0, &referent);

	return path_error(error ? error : names_sync(client, referent.inode));
}

static int read_bytes(struct weft *client, const char *path, struct request request, void *buffer,
		      size_t capacity)
{
	struct referent referent = {0};
	int result = find_inode_of(client, path, &referent);

	request.inode = referent.inode;
	if (result == 0)
		result = names_read_bytes(client, request, buffer, capacity);
	return result > (int)capacity ? -ERANGE : path_error(result);
}

static int store_list_xattrs(struct weft *client, const char *path, char *names, size_t capacity)
{
	return read_bytes(client, path, (struct request){OP_LIST_XATTRS}, names, capacity);
}

static int store_get_xattr(struct weft *client, const char *path, const char *name, void *value,
			   size_t capacity)
{
	struct request request = {OP_GET_XATTR};

	snprintf(request.xattr.name, sizeof(request.xattr.name), "%s", name);
	return read_bytes(client, path, request, value, capacity);
}

/* A copy gets the layout of the directory that it is made in. */
static int store_set_xattr(struct weft *client, const char *path, const char *name,
			   const void *value, size_t bytes)
{
	struct xattr_request xattr = {.value = {value, bytes}, .mode = XATTR_MODE_SET};
	struct referent referent;

	if (!xattr_name_valid(name) ||
	    strncmp(name, XATTR_LAYOUT_PREFIX, strlen(XATTR_LAYOUT_PREFIX)) == 0)
		return -EOPNOTSUPP;
	snprintf(xattr.name, sizeof(xattr.name), "%s", name);
	int error = find_inode_of(client, path, &referent);
	if (!error)
		error = names_set_xattr(client, referent.inode, xattr, &(struct inode){0});
	return path_error(error);
}

static int remove_xattr(struct weft *client, uint64_t number, const char *name)
{
	struct xattr_request xattr = {.mode = XATTR_MODE_REMOVE};

	snprintf(xattr.name, sizeof(xattr.name), "%s", name);
	return names_set_xattr(client, number, xattr, &(struct inode){0});
}

/* The lookup spares the set_stat() that follows its walk. */
static int store_remove_acls(struct weft *client, const char *path, uint32_t flags)
{
	struct inode inode;
	int error = 0;

	if (!last_file.is_new || !knows(&last_file, client, path, strlen(path))) {
		error = get_inode_of(client, path, WEFT_NOFOLLOW, &inode);
		if (error)
			return path_error(error);
		learn_file(client, path, &inode, false);
	}
	if (flags & last_file.acl_flags & INODE_ACCESS_ACL)
		error = remove_xattr(client, last_file.inode, XATTR_ACCESS_ACL);
	if (!error && (flags & last_file.acl_flags & INODE_DEFAULT_ACL))
		error = remove_xattr(client, last_file.inode, XATTR_DEFAULT_ACL);
	return path_error(error);
}

static int store_close(union handle handle)
{
	return file_close(handle.file);
}

static int store_fsync(union handle handle)
{
	return weft_fsync(handle.file);
}

static int store_truncate(union handle handle, uint64_t size)
{
	return weft_ftruncate(handle.file, size);
}

static int64_t store_read(union handle handle, void *buffer, uint64_t bytes, uint64_t offset)
{
	return weft_read(handle.file, buffer, bytes, offset);
}

static int64_t store_write(union handle handle, const void *buffer, uint64_t bytes, uint64_t offset)
{
	return weft_write(handle.file, buffer, bytes, offset);
}

static int64_t store_next_data(union handle handle, uint64_t offset)
{
	return weft_next_data(handle.file, offset);
}

static int64_t store_next_hole(union handle handle, uint64_t offset)
{
	return weft_next_hole(handle.file, offset);
}

const struct volume_calls store_calls = {
	.stat = store_stat,
	.list = store_list,
	.readlink = weft_readlink,
	.set_stat = store_set_stat,
	.mkdir = weft_mkdir,
	.mknod = weft_mknod,
	.symlink = weft_symlink,
	.link = weft_link,
	.rename = store_rename,
	.unlink = weft_unlink,
	.sync_directory = store_sync_directory,
	.list_xattrs = store_list_xattrs,
	.get_xattr = store_get_xattr,
	.set_xattr = store_set_xattr,
	.remove_acls = store_remove_acls,
	.create = store_create_file,
	.reopen = store_reopen_file,
	.open = store_open_file,
	.close = store_close,
	.fsync = store_fsync,
	.truncate = store_truncate,
	.read = store_read,
	.write = store_write,
	.next_data = store_next_data,
	.next_hole = store_next_hole,
};
