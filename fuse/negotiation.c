/* libfuse passes on only the features that it knows, and the versions that sites run lack two which
 * need nothing from it: lookups in parallel, and mapping a file that bypasses the page cache. So
 * INIT is answered here. libfuse then sees it too, and the kernel ignores that second answer. */
#include "fuse/negotiation.h"

#include <linux/fuse.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROTOCOL_MINOR 31
#define BACKGROUND_REQUESTS_MAX 64

/* What libfuse's buffers hold. */
#ifdef HAVE_FUSE_LARGE_REQUESTS
#define REQUEST_BYTES_MAX MIB
#else
#define REQUEST_BYTES_MAX (128 * KIB)
#endif

/* Newer than the oldest headers that Weft builds with. */
#define HAS_SECOND_FLAGS ((uint64_t)1 << 30)
#define DIRECT_IO_ALLOWS_MMAP ((uint64_t)1 << 36)
#define SECOND_FLAGS_IN_REQUEST 16 /* byte offsets */
#define SECOND_FLAGS_IN_REPLY 32

/* Left out: the writeback cache, with which the kernel ignores sizes changed elsewhere; and
 * O_TRUNC as a part of OPEN. AUTO_INVAL_DATA has it see to a file's attributes before each read. */
#define WANTED                                                                                    \
	(FUSE_ASYNC_READ | FUSE_ASYNC_DIO | FUSE_BIG_WRITES | FUSE_MAX_PAGES | FUSE_POSIX_LOCKS | \
	 FUSE_FLOCK_LOCKS | FUSE_DO_READDIRPLUS | FUSE_PARALLEL_DIROPS | FUSE_CACHE_SYMLINKS |    \
	 FUSE_POSIX_ACL | FUSE_DONT_MASK | FUSE_AUTO_INVAL_DATA | HAS_SECOND_FLAGS |              \
	 DIRECT_IO_ALLOWS_MMAP)

struct init_request {
	struct fuse_in_header header;
	struct fuse_init_in body;
};

static int answer(const struct init_request *request)
{
	uint32_t second = 0;

	if (request->body.flags & HAS_SECOND_FLAGS)
		memcpy(&second, (const char *)&request->body + SECOND_FLAGS_IN_REQUEST,
		       sizeof(second));

	uint64_t agreed = (request->body.flags | (uint64_t)second << 32) & WANTED;
	struct {
		struct fuse_out_header header;
		struct fuse_init_out body;
	} reply = {
		{.len = sizeof(reply), .unique = request->header.unique},
		{.major = FUSE_KERNEL_VERSION,
		 .minor = PROTOCOL_MINOR,
		 .max_readahead = request->body.max_readahead,
		 .flags = (uint32_t)agreed,
		 .max_background = BACKGROUND_REQUESTS_MAX,
		 .congestion_threshold = BACKGROUND_REQUESTS_MAX * 3 / 4,
		 .max_write = REQUEST_BYTES_MAX,
		 .time_gran = 1,
		 .max_pages = (uint16_t)(REQUEST_BYTES_MAX / (uint64_t)getpagesize())},
	};

	second = (uint32_t)(agreed >> 32);
	memcpy((char *)&reply.body + SECOND_FLAGS_IN_REPLY, &second, sizeof(second));
	mount.maps_direct_files = agreed & DIRECT_IO_ALLOWS_MMAP;
	return write(fuse_session_fd(mount.session), &reply, sizeof(reply)) < 0 ? -errno : 0;
}

int negotiation_run(void)
{
	struct fuse_buf buffer = {0};
	int result = fuse_session_receive_buf(mount.session, &buffer);
	const struct init_request *request = buffer.mem;

	if (result > 0)
		result = request->header.opcode == FUSE_INIT &&
					 request->body.major == FUSE_KERNEL_VERSION
				 ? answer(request)
				 : -EPROTO;
	else if (result == 0)
		result = -ENODEV;
	if (result == 0)
		fuse_session_process_buf(mount.session, &buffer);
	free(buffer.mem);
	return result;
}
