/* Abstract names belong to a network namespace, and go with their socket. */
#include "common/net/local.h"

#include "common/base/failure.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

union one_descriptor {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

int local_is_allowed(void)
{
	const char *text = getenv("WEFT_TRANSPORT");

	if (!text || !*text || strcmp(text, "auto") == 0)
		return 1;
	if (strcmp(text, "tcp") == 0)
		return 0;
	return failure(-EINVAL, "WEFT_TRANSPORT is \"%s\"; give tcp or auto", text);
}

static int open_socket(uint64_t name, bool listens)
{
	struct sockaddr_un address = {AF_UNIX};
	int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
			      "weft-%016" PRIx64, name);
	socklen_t bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (listens ? bind(fd, (struct sockaddr *)&address, bytes) == 0 &&
			      listen(fd, SOMAXCONN) == 0
		    : connect(fd, (struct sockaddr *)&address, bytes) == 0)
		return fd;

	int error = -errno;

	close(fd);
	return error;
}

int local_listen(uint64_t name)
{
	return open_socket(name, true);
}

int local_connect(uint64_t name)
{
	return open_socket(name, false);
}

int local_send(int socket_fd, struct iovec *parts, size_t count, int fd)
{
	union one_descriptor control = {0};
	struct msghdr message = {.msg_iov = parts,
				 .msg_iovlen = count,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control)};
	size_t bytes = 0;

	control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(fd)),
					  .cmsg_level = SOL_SOCKET,
					  .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	for (size_t i = 0; i < count; i++)
		bytes += parts[i].iov_len;

	ssize_t sent = sendmsg(socket_fd, &message, MSG_NOSIGNAL);

	return sent < 0 ? -errno : (size_t)sent == bytes ? 0 : -ENOBUFS;
}

ssize_t local_receive(int socket_fd, void *place, size_t bytes, int *fd)
{
	union one_descriptor control = {0};
	struct msghdr message = {.msg_iov = &(struct iovec){place, bytes},
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = CMSG_LEN(sizeof(*fd))};
	ssize_t received = recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC);

	if (received > 0 && control.header.cmsg_type == SCM_RIGHTS &&
	    control.header.cmsg_len == CMSG_LEN(sizeof(*fd))) {
		if (*fd >= 0)
			close(*fd);
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	}
	return received;
}
