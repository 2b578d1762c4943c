/* libfuse would run the helper that was installed with it, which has no rights if a user did that,
 * and would leave the reason for a refusal on standard error. So the helper is run here. */
#include "common/process/mount_helper.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define NAME "fusermount3"
#define TIMEOUT_MS 10000

struct run {
	char helper[PATH_MAX];
	pid_t child;
	int complaints_fd;
};

static bool can_raise_rights(const char *program)
{
	struct statvfs volume;
	struct stat file;

	return stat(program, &file) == 0 && (file.st_mode & S_ISUID) && file.st_uid == 0 &&
	       statvfs(program, &volume) == 0 && !(volume.f_flag & ST_NOSUID);
}

int mount_helper_find(char path[PATH_MAX])
{
	if (program_find_such(NAME, can_raise_rights, path) || program_find(NAME, path))
		return 0;
	return failure(-ENOENT, NAME " is not in PATH; install the fuse3 package");
}

int mount_helper_check_rights(const char *path)
{
	if (can_raise_rights(path))
		return 0;
	return failure(-EPERM,
		       "%s is not set-user-id root, nor is any other " NAME " in PATH; have an "
		       "administrator install the fuse3 package, or run 'chmod u+s' on its " NAME,
		       path);
}

/* Fills in argv[0]. */
static int run_begin(struct run *run, const char **argv, int socket, int lock_fd)
{
	int error = mount_helper_find(run->helper);

	if (error)
		return error;
	argv[0] = run->helper;
	run->complaints_fd = memfd_create("complaints", MFD_CLOEXEC);
	if (run->complaints_fd < 0)
		return path_failure("start", run->helper);
	run->child = process_spawn(&(struct spawn){.argv = argv,
						   .error_fd = run->complaints_fd,
						   .passed_fds = {socket, MAX(lock_fd, 0)}});
	if (run->child < 0)
		close(run->complaints_fd);
	return MIN(run->child, 0);
}

static int run_end(struct run *run, const char *action, const char *path)
{
	char said[512] = "", ending[EXIT_TEXT_MAX];
	int status;
	bool has_ended = process_wait(run->child, TIMEOUT_MS, &status);
	bool has_spoken = pread(run->complaints_fd, said, sizeof(said) - 1, 0) > 0;

	close(run->complaints_fd);
	if (has_ended && status == 0)
		return 0;
	if (strstr(said, "mounting over filesystem type"))
		return failure(-EPERM,
			       "%s lets no user mount on the kind of file system that holds %s; "
			       "choose a mount point on a local disk, such as under /tmp",
			       run->helper, path);
	if (mount_helper_check_rights(run->helper) != 0)
		return failure(-EPERM, "cannot %s %s: %s", action, path, failure_text(-EPERM));
	if (has_spoken)
		return failure(-EIO, "cannot %s %s: %s", action, path, text_trim(said));
	return failure(-EIO, "cannot %s %s: %s %s", action, path, run->helper,
		       has_ended ? process_exit_text(status, ending) : "does not end");
}

/* Returns -1 if the helper has ended without sending one. */
static int receive_descriptor(int socket)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	char byte;
	struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control)};
	int fd = -1;

	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) <= 0)
		return -1;

	struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	if (header && header->cmsg_type == SCM_RIGHTS)
		memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	return fd;
}

/* The helper sends the descriptor over the socket that _FUSE_COMMFD names. */
int mount_helper_mount(const char *path, const char *options, int lock_fd)
{
	const char *argv[] = {NULL, "-o", options, "--", path, NULL};
	char number[16];
	struct run run;
	int ends[2];

	snprintf(number, sizeof(number), "%d", SPAWN_PASSED_FD);
	if (setenv("_FUSE_COMMFD", number, 1) != 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return path_failure("start", NAME);

	int error = run_begin(&run, argv, ends[1], lock_fd);

	close(ends[1]);

	int fd = receive_descriptor(ends[0]);

	close(ends[0]);
	if (!error)
		error = run_end(&run, "mount on", path);
	if (fd >= 0)
		return fd;
	return error ? error : failure(-EIO, "%s sent no descriptor for %s", run.helper, path);
}

int mount_helper_detach(const char *path)
{
	const char *argv[] = {NULL, "-u", "-z", "--", path, NULL};
	struct run run;
	int error = run_begin(&run, argv, 0, -1);

	return error ? error : run_end(&run, "unmount", path);
}
