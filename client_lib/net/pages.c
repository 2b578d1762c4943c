/* A mapped memfd, and sendfile(2). */
#include "client_lib/net/pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* The pages are set aside now, since a map that finds none later ends in SIGBUS. */
static int make_file(size_t bytes)
{
	int fd = memfd_create("weft", MFD_CLOEXEC);

	if (fd < 0 || posix_fallocate(fd, 0, (off_t)bytes) == 0)
		return fd;
	close(fd);
	return -1;
}

int pages_init(struct pages *pages, size_t bytes)
{
	int fd = make_file(bytes);

	if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		return -EMFILE;

	int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
	void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

	*pages = (struct pages){data, bytes, fd};
	if (data == MAP_FAILED && fd >= 0)
		close(fd);
	return data == MAP_FAILED ? -ENOMEM : 0;
}

void pages_fini(struct pages *pages)
{
	munmap(pages->data, pages->bytes);
	if (pages->fd >= 0)
		close(pages->fd);
}

static uintptr_t offset_of(const struct pages *pages, struct iovec part)
{
	return (uintptr_t)part.iov_base - (uintptr_t)pages->data;
}

bool pages_can_send(const struct pages *pages, struct iovec part)
{
	return pages && pages->fd >= 0 && part.iov_len >= PAGES_SEND_BYTES_MIN &&
	       offset_of(pages, part) < pages->bytes;
}

ssize_t pages_send(const struct pages *pages, int socket_fd, struct iovec part)
{
	return sendfile(socket_fd, pages->fd, &(off_t){(off_t)offset_of(pages, part)},
			part.iov_len);
}
