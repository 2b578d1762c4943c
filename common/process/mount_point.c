/* Checking and clearing mounts from outside them. */
#include "common/process/mount_point.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/mount_helper.h"
#include "common/process/mount_table.h"
#include "common/process/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define FUSE_DEVICE "/dev/fuse"
#define PROBE_TIMEOUT_MS 2000

int mount_check_allowed(void)
{
	char helper[PATH_MAX], byte;
	int fd = open(FUSE_DEVICE, O_RDWR | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return failure(-EACCES, "this user may not open " FUSE_DEVICE
					"; have an administrator run 'chmod 666 " FUSE_DEVICE "'");
	/* The real device refuses to be read until it is mounted. */
	bool is_real = fd >= 0 && read(fd, &byte, 1) < 0;
	if (fd >= 0)
		close(fd);
	if (!is_real)
		return failure(-ENODEV,
			       FUSE_DEVICE " is missing; have an administrator run 'modprobe "
					   "fuse', or give the container that device");
	return geteuid() == 0 ? 0 : mount_helper_find(helper);
}

bool mount_is_dead(const char *path)
{
	pid_t child = fork();
	int status;

	/* A living mount answers this without asking a daemon. */
	if (child == 0)
		_exit(getxattr(path, "security.capability", NULL, 0) < 0 &&
		      (errno == ENOTCONN || errno == ECONNABORTED));
	if (child < 0)
		return false;
	if (process_wait(child, PROBE_TIMEOUT_MS, &status))
		return WIFEXITED(status) && WEXITSTATUS(status) == 1;
	kill(child, SIGKILL);
	return false;
}

void mount_abort(dev_t device)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/fs/fuse/connections/%u/abort", minor(device));

	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	(void)!write(fd, "1", 1);
	close(fd);
}

int mount_detach(const char *path)
{
	struct mount_entry before, after;

	if (!mount_table_find(path, &before) || umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
		return 0;

	int error = errno == EPERM ? mount_helper_detach(path) : path_failure("unmount", path);

	return mount_table_find(path, &after) && after.device == before.device ? error : 0;
}
