/* Preloaded into a program under test, to hold up, fail or note some of its calls. It is steered by
 * files in $INTERPOSER_FOLDER, which interposer.py describes. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <limits.h>
#include <linux/fuse.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define PIECE_BYTES (1 << 20)
#define LAST_OPERATION_OF_HANDSHAKE 2 /* a frame begins with its operation */
#define OPCODE_STATX 52
#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

struct path {
	char text[PATH_MAX];
};

/* How libfuse's struct fuse_buf begins. */
struct request_buffer {
	size_t bytes;
	int flags;
	const struct fuse_in_header *header;
};

void fuse_session_process_buf(void *session, const struct request_buffer *buffer);

static _Atomic bool opened_addresses;
static _Thread_local unsigned opcode; /* of the kernel's request that this thread serves */

static struct path path_of(const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", getenv("INTERPOSER_FOLDER"), name);
	return path;
}

static bool exists(const char *name)
{
	return faccessat(AT_FDCWD, path_of(name).text, F_OK, 0) == 0;
}

static void count(const char *name)
{
	int fd = open(path_of(name).text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0 || write(fd, "x", 1) != 1)
		abort();
	close(fd);
}

void fuse_session_process_buf(void *session, const struct request_buffer *buffer)
{
	opcode = buffer->header->opcode;
	if (opcode == OPCODE_STATX && exists("fail-statx"))
		return;
	REAL(fuse_session_process_buf)(session, buffer);
	if (opcode == FUSE_RELEASE)
		count("releases");
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

ssize_t recv(int fd, void *buffer, size_t bytes, int flags)
{
	ssize_t received = REAL(recv)(fd, buffer, bytes, flags);
	const char *trigger = opcode == FUSE_OPEN ? "hold-open" : "hold-getattr";

	if ((opcode == FUSE_OPEN || opcode == FUSE_GETATTR) && received > 0 &&
	    *(const uint8_t *)buffer > LAST_OPERATION_OF_HANDSHAKE &&
	    rename(path_of(trigger).text, path_of("holding").text) == 0)
		while (exists("holding"))
			usleep(1000);
	return received;
}

void *mmap64(void *address, size_t bytes, int protection, int flags, int fd, off64_t offset)
{
	if (bytes != PIECE_BYTES || !exists("fail-pieces"))
		return REAL(mmap64)(address, bytes, protection, flags, fd, offset);
	count("failed-pieces");
	errno = ENOMEM;
	return MAP_FAILED;
}

int madvise(void *address, size_t bytes, int advice)
{
	if (advice == MADV_HUGEPAGE)
		count("huge-buffers");
	return REAL(madvise)(address, bytes, advice);
}

/* As NFS answers while its server exports nothing, or for a folder that another host removed. */
int access(const char *path, int mode)
{
	bool is_stale = exists("fail-looks") ||
			(strstr(path, "/proc/self/fd/") && exists("fail-descriptors"));

	if (!strstr(path, "/weft.conf") || !is_stale)
		return REAL(access)(path, mode);
	count("failed-looks");
	errno = ESTALE;
	return -1;
}

/* Whether a line of that file is a part of the descriptor's path. */
static bool concerns(const char *name, int fd)
{
	char link[32], target[PATH_MAX] = "", line[PATH_MAX];
	FILE *lines = fopen(path_of(name).text, "re");
	bool is_found = false;

	if (!lines)
		return false;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, target, sizeof(target) - 1) > 0)
		while (!is_found && fgets(line, sizeof(line), lines))
			is_found = strstr(target, strtok(line, "\n"));
	fclose(lines);
	return is_found;
}

static void await_disk(int fd)
{
	while (concerns("fail-disks", fd))
		usleep(100000);
}

int posix_fadvise64(int fd, off64_t offset, off64_t bytes, int advice)
{
	await_disk(fd);
	return REAL(posix_fadvise64)(fd, offset, bytes, advice);
}

int fdatasync(int fd)
{
	await_disk(fd);
	if (!concerns("fail-syncs", fd))
		return REAL(fdatasync)(fd);
	errno = EIO;
	return -1;
}

int syncfs(int fd)
{
	count("syncfs");
	return REAL(syncfs)(fd);
}

int fallocate64(int fd, int mode, off64_t offset, off64_t bytes)
{
	if (!concerns("fail-fallocates", fd))
		return REAL(fallocate64)(fd, mode, offset, bytes);
	count("failed-fallocates");
	errno = EOPNOTSUPP;
	return -1;
}

int io_uring_queue_init(unsigned entries, struct io_uring *ring, unsigned flags)
{
	int error = REAL(io_uring_queue_init)(entries, ring, flags);

	if (exists("fail-ring-features"))
		ring->features &= IORING_FEAT_EXT_ARG - 1;
	return error;
}

DIR *opendir(const char *path)
{
	if (strstr(path, "/addresses"))
		opened_addresses = true;
	return REAL(opendir)(path);
}

FILE *fopen64(const char *path, const char *mode)
{
	if (opened_addresses || !strstr(path, "/addresses/") || !exists("fail-addresses"))
		return REAL(fopen64)(path, mode);
	count("failed-addresses");
	errno = ENOENT;
	return NULL;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
