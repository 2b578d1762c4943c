/* Names, opens and removes object files. */
#include "server/objects/files.h"

#include "common/base/files.h"
#include "server/db/folder.h"
#include "server/loop/io.h"
#include "server/loop/workers.h"
#include "server/objects/disk_faults.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct object_path object_group_path(uint64_t inode)
{
	struct object_path path;

	snprintf(path.text, sizeof(path.text), OBJECTS_FOLDER "/%012" PRIx64, inode >> GROUP_BITS);
	return path;
}

struct object_path object_file_path(uint64_t inode)
{
	struct object_path path;

	snprintf(path.text, sizeof(path.text), OBJECTS_FOLDER "/%012" PRIx64 "/%016" PRIx64,
		 inode >> GROUP_BITS, inode);
	return path;
}

static int open_folder(const char *path)
{
	return openat(this_daemon.folder_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Asks ext4 to keep the groups apart from each other and from the files around the store. To make a
 * file, it may search through all that were removed nearby in the last minute. */
static void spread_groups(void)
{
	int fd = open_folder(OBJECTS_FOLDER), flags = 0;

	if (fd < 0)
		return;
	if (ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0)
		(void)ioctl(fd, FS_IOC_SETFLAGS, &(int){flags | FS_TOPDIR_FL});
	close(fd);
}

int object_files_format(void)
{
	if (mkdirat(this_daemon.folder_fd, OBJECTS_FOLDER, 0700) != 0 && errno != EEXIST)
		return path_failure("make a folder in", this_daemon.path);
	spread_groups();
	return 0;
}

static int open_file(const struct object *object, bool create)
{
	/* Where there is no record, a file is the remains of writes that a power cut took. */
	int flags = O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0) | (object->exists ? 0 : O_TRUNC);
	int fd = openat(this_daemon.folder_fd, object_file_path(object->inode).text,
			flags | O_NOATIME, 0600);

	if (fd >= 0 || (errno != EPERM && (errno != ENOENT || !create)))
		return fd;
	if (create &&
	    mkdirat(this_daemon.folder_fd, object_group_path(object->inode).text, 0700) != 0 &&
	    errno != EEXIST)
		return -1;
	return openat(this_daemon.folder_fd, object_file_path(object->inode).text, flags, 0600);
}

/* Not fstat(): since Linux 6.13, asking for a file's times makes the next write store new ones. */
static int examine(struct object *object, struct statx *status)
{
	const unsigned wanted = STATX_TYPE | STATX_NLINK | STATX_SIZE | STATX_BLOCKS;
	int result = object->fd >= 0
			     ? statx(object->fd, "", AT_EMPTY_PATH, wanted, status)
			     : statx(this_daemon.folder_fd, object_file_path(object->inode).text, 0,
				     wanted, status);

	if (result == 0 || errno == ENOENT)
		object->record.allocated_bytes = result == 0 ? status->stx_blocks * S_BLKSIZE : 0;
	return result;
}

int object_file_open(struct object *object, bool create, uint64_t *size)
{
	struct statx status;

	*size = 0;
	if (object->fd >= 0) {
		if (examine(object, &status) == 0 && status.stx_nlink > 0) {
			*size = status.stx_size;
			return 0;
		}
		close(object->fd);
		object->fd = -1;
	}
	if (!object->exists && !create)
		return 0;
	object->fd = open_file(object, create);
	if (object->fd < 0)
		return errno == ENOENT && !create ? 0 : disk_faults_check(-errno);
	if (!object->exists)
		return 0;
	if (examine(object, &status) != 0)
		return disk_faults_check(-errno);
	/* A pipe can be opened, and a read of it never ends. */
	if (!S_ISREG(status.stx_mode)) {
		close(object->fd);
		object->fd = -1;
		return -EIO;
	}
	*size = status.stx_size;
	return 0;
}

uint64_t object_file_measure(struct object *object)
{
	struct statx status;

	if (object->exists)
		(void)examine(object, &status);
	return object->record.allocated_bytes;
}

static int sync_folder(const char *path)
{
	int fd = open_folder(path);

	if (fd < 0)
		return -errno;

	int error = io_sync_all(fd);
	close(fd);
	return error;
}

int object_file_sync_name(uint64_t inode)
{
	static uint64_t synced_groups[TARGETS_MAX]; /* the last one of each home, plus 1 */
	uint64_t *synced_group = &synced_groups[inode_home(inode) % TARGETS_MAX];
	int error = sync_folder(object_group_path(inode).text);

	if (!error && *synced_group != (inode >> GROUP_BITS) + 1) {
		error = sync_folder(OBJECTS_FOLDER);
		*synced_group = error ? 0 : (inode >> GROUP_BITS) + 1;
	}
	return error;
}

/* The rest runs on a worker thread. */

static int drop_cache(void *fd)
{
	return -posix_fadvise(*(int *)fd, 0, 0, POSIX_FADV_DONTNEED);
}

void object_file_drop_cache(struct object *object)
{
	if (object->fd >= 0)
		worker_run(drop_cache, &object->fd);
}

static int remove_file(uint64_t inode)
{
	return unlinkat(this_daemon.folder_fd, object_file_path(inode).text, 0) == 0 ||
			       errno == ENOENT
		       ? 0
		       : -errno;
}

static int remove_listed(DIR *group, struct inode_range range)
{
	const struct dirent *entry;
	int error = 0;

	rewinddir(group);
	while (!error && (entry = readdir(group))) {
		uint64_t inode = strtoull(entry->d_name, NULL, 16);

		if (inode - range.first < range.count)
			error = remove_file(inode);
	}
	return error;
}

struct removal {
	const struct inode_range *ranges;
	size_t count;
};

static bool reaches_group(struct inode_range range, uint64_t group)
{
	return range.first >> GROUP_BITS <= group &&
	       group <= (range.first + range.count - 1) >> GROUP_BITS;
}

static int remove_from_group(const struct removal *removal, uint64_t group)
{
	int fd = open_folder(object_group_path(group << GROUP_BITS).text);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	int error = 0;

	if (!folder) {
		error = errno == ENOENT ? 0 : -errno;
		if (fd >= 0)
			close(fd);
		return error;
	}
	for (size_t i = 0; i < removal->count && !error; i++) {
		struct inode_range range = removal->ranges[i];

		if (reaches_group(range, group))
			error = range.count == 1 ? remove_file(range.first)
						 : remove_listed(folder, range);
	}
	if (!error && fsync(fd) != 0)
		error = -errno;
	closedir(folder);
	return error;
}

static int remove_files(void *argument)
{
	const struct removal *removal = argument;
	uint64_t group = 0;
	int error = 0;

	for (size_t i = 0; i < removal->count && !error; i++) {
		struct removal rest = {removal->ranges + i, removal->count - i};

		group = MAX(group, rest.ranges->first >> GROUP_BITS);
		while (!error && reaches_group(*rest.ranges, group))
			error = remove_from_group(&rest, group++);
	}
	return error;
}

int object_files_remove(const struct inode_range *ranges, size_t count)
{
	return disk_faults_check(worker_run(remove_files, &(struct removal){ranges, count}));
}
