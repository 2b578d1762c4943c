/* The local file systems as a side of a copy. */
#include "layout/inode.h"
#include "tools/cp/volume.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define STAT_BLOCK_BYTES 512

static int64_t result_of(int64_t result)
{
	return result < 0 ? -errno : result;
}

static int local_stat(struct weft *client, const char *path, unsigned flags,
		      struct file_info *file_info)
{
	struct stat stat;

	(void)client;
	if (fstatat(AT_FDCWD, path, &stat, flags & WEFT_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0) != 0)
		return -errno;
	*file_info = (struct file_info){.disk = stat.st_dev, .may_have_xattrs = true};
	file_info->stat = (struct weft_stat){
		.inode = stat.st_ino,
		.size = stat.st_size,
		.allocated_bytes = stat.st_blocks * STAT_BLOCK_BYTES,
		.device = stat.st_rdev,
		.mode = stat.st_mode,
		.links = stat.st_nlink,
		.uid = stat.st_uid,
		.gid = stat.st_gid,
		.accessed = {stat.st_atim.tv_sec, stat.st_atim.tv_nsec},
		.modified = {stat.st_mtim.tv_sec, stat.st_mtim.tv_nsec},
		.changed = {stat.st_ctim.tv_sec, stat.st_ctim.tv_nsec},
	};
	return 0;
}

static int local_list(struct weft *client, const char *path, visit_entry *visit, void *context)
{
	DIR *folder = opendir(path);
	int error = 0;

	(void)client;
	if (!folder)
		return -errno;
	while (!error) {
		errno = 0;
		const struct dirent *entry = readdir(folder);
		if (!entry) {
			error = -errno;
			break;
		}
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			error = visit(context, entry->d_name, NULL);
	}
	closedir(folder);
	return error;
}

static int local_readlink(struct weft *client, const char *path, char *buffer, size_t capacity)
{
	ssize_t bytes = readlink(path, buffer, capacity);

	(void)client;
	if (bytes < 0 || (size_t)bytes == capacity)
		return bytes < 0 ? -errno : -ERANGE;
	buffer[bytes] = '\0';
	return (int)bytes;
}

/* As with cp, an owner that cannot be kept costs only the set-id bits. */
static int local_set_stat(struct weft *client, const char *path, unsigned flags, unsigned fields,
			  const struct weft_stat *values)
{
	const struct timespec times[] = {
		{values->accessed.seconds, values->accessed.nanoseconds},
		{values->modified.seconds, values->modified.nanoseconds},
	};
	mode_t mode = values->mode & ALLPERMS;

	(void)client;
	(void)flags;
	if ((fields & (WEFT_SET_UID | WEFT_SET_GID)) &&
	    lchown(path, fields & WEFT_SET_UID ? values->uid : (uid_t)-1,
		   fields & WEFT_SET_GID ? values->gid : (gid_t)-1) != 0) {
		if (errno != EPERM && errno != EINVAL)
			return -errno;
		mode &= ~(mode_t)(S_ISUID | S_ISGID);
	}
	if ((fields & WEFT_SET_MODE) && chmod(path, mode) != 0)
		return -errno;
	if (fields & WEFT_SET_MODIFIED)
		return (int)result_of(utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW));
	return 0;
}

static int local_mkdir(struct weft *client, const char *path, uint32_t mode)
{
	(void)client;
	return (int)result_of(mkdir(path, mode));
}

static int local_mknod(struct weft *client, const char *path, uint32_t mode, uint64_t device)
{
	(void)client;
	return (int)result_of(mknod(path, mode, device));
}

static int local_symlink(struct weft *client, const char *destination, const char *path)
{
	(void)client;
	return (int)result_of(symlink(destination, path));
}

static int local_link(struct weft *client, const char *existing, const char *path)
{
	(void)client;
	return (int)result_of(linkat(AT_FDCWD, existing, AT_FDCWD, path, 0));
}

static int local_rename(struct weft *client, const char *from, const char *to, unsigned flags)
{
	(void)client;
	assert(flags == 0);
	return (int)result_of(rename(from, to));
}

static int local_unlink(struct weft *client, const char *path)
{
	(void)client;
	return (int)result_of(unlink(path));
}

/* One that may be written and not read, or a file system with no such sync, is no failure. */
static int local_sync_directory(struct weft *client, const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int error = fd < 0 || fsync(fd) != 0 ? -errno : 0;

	(void)client;
	if (fd >= 0)
		close(fd);
	return error == -EINVAL || error == -EACCES ? 0 : error;
}

static int local_list_xattrs(struct weft *client, const char *path, char *names, size_t capacity)
{
	(void)client;
	return (int)result_of(llistxattr(path, names, capacity));
}

static int local_get_xattr(struct weft *client, const char *path, const char *name, void *value,
			   size_t capacity)
{
	(void)client;
	return (int)result_of(lgetxattr(path, name, value, capacity));
}

static int local_set_xattr(struct weft *client, const char *path, const char *name,
			   const void *value, size_t bytes)
{
	(void)client;
	return (int)result_of(lsetxattr(path, name, value, bytes, 0));
}

/* Looking needs no rights, and is the cheaper of the two on a network file system. */
static int remove_if_present(const char *path, const char *name)
{
	if (lgetxattr(path, name, NULL, 0) < 0)
		return errno == ENODATA ? 0 : -errno;
	return (int)result_of(lremovexattr(path, name));
}

static int local_remove_acls(struct weft *client, const char *path, uint32_t flags)
{
	int error = flags & INODE_ACCESS_ACL ? remove_if_present(path, XATTR_ACCESS_ACL) : 0;

	(void)client;
	if (!error && (flags & INODE_DEFAULT_ACL))
		error = remove_if_present(path, XATTR_DEFAULT_ACL);
	return error;
}

static int local_create(struct weft *client, const char *path, union handle *handle)
{
	(void)client;
	handle->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return handle->fd < 0 ? -errno : 0;
}

static int local_reopen(struct weft *client, const char *path, union handle *handle)
{
	(void)client;
	handle->fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
	return handle->fd < 0 ? -errno : 0;
}

static int local_open(struct weft *client, const char *path, union handle *handle)
{
	(void)client;
	handle->fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	return handle->fd < 0 ? -errno : 0;
}

static int local_close(union handle handle)
{
	return (int)result_of(close(handle.fd));
}

static int local_fsync(union handle handle)
{
	return (int)result_of(fsync(handle.fd));
}

static int local_truncate(union handle handle, uint64_t size)
{
	return (int)result_of(ftruncate(handle.fd, (off_t)size));
}

static int64_t transfer(int fd, bool writes, char *buffer, uint64_t bytes, uint64_t offset)
{
	uint64_t done = 0;

	while (done < bytes) {
		ssize_t moved =
			writes ? pwrite(fd, buffer + done, bytes - done, (off_t)(offset + done))
			       : pread(fd, buffer + done, bytes - done, (off_t)(offset + done));

		if (moved <= 0)
			return moved < 0 ? -errno : (int64_t)done;
		done += (uint64_t)moved;
	}
	return (int64_t)done;
}

static int64_t local_read(union handle handle, void *buffer, uint64_t bytes, uint64_t offset)
{
	return transfer(handle.fd, false, buffer, bytes, offset);
}

static int64_t local_write(union handle handle, const void *buffer, uint64_t bytes, uint64_t offset)
{
	return transfer(handle.fd, true, (char *)buffer, bytes, offset);
}

/* A file system that cannot tell has no holes. */
static int64_t local_next_data(union handle handle, uint64_t offset)
{
	int64_t found = result_of(lseek(handle.fd, (off_t)offset, SEEK_DATA));

	return found == -EINVAL ? (int64_t)offset : found;
}

static int64_t local_next_hole(union handle handle, uint64_t offset)
{
	int64_t found = result_of(lseek(handle.fd, (off_t)offset, SEEK_HOLE));

	return found == -EINVAL ? INT64_MAX : found;
}

const struct volume_calls local_calls = {
	.stat = local_stat,
	.list = local_list,
	.readlink = local_readlink,
	.set_stat = local_set_stat,
	.mkdir = local_mkdir,
	.mknod = local_mknod,
	.symlink = local_symlink,
	.link = local_link,
	.rename = local_rename,
	.unlink = local_unlink,
	.sync_directory = local_sync_directory,
	.list_xattrs = local_list_xattrs,
	.get_xattr = local_get_xattr,
	.set_xattr = local_set_xattr,
	.remove_acls = local_remove_acls,
	.create = local_create,
	.reopen = local_reopen,
	.open = local_open,
	.close = local_close,
	.fsync = local_fsync,
	.truncate = local_truncate,
	.read = local_read,
	.write = local_write,
	.next_data = local_next_data,
	.next_hole = local_next_hole,
};

const struct volume local_volume = {.calls = &local_calls};
