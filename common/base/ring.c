/* Opening a ring that has all that a daemon needs. */
#include "common/base/ring.h"

#include "common/base/failure.h"

#include <stdlib.h>
#include <string.h>

#ifdef HAVE_LIBURING

#include <liburing.h>

/* A ring opens from Linux 5.1 on. The last of these came with 5.11, after all our operations. */
#define NEEDED_FEATURES (IORING_FEAT_NODROP | IORING_FEAT_FAST_POLL | IORING_FEAT_EXT_ARG)

int ring_open(struct io_uring *ring, unsigned entries)
{
	const char *wish = getenv("WEFT_IO_URING");

	if (wish && strcmp(wish, "0") == 0)
		return failure(-ECANCELED, "WEFT_IO_URING=0 is set");

	int error = io_uring_queue_init(entries, ring,
					IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG);

	if (error == -EINVAL) /* before Linux 5.19 */
		error = io_uring_queue_init(entries, ring, 0);
	if (error == -EPERM || error == -EACCES)
		return failure(error, "it is forbidden; to allow it, set the sysctl "
				      "kernel.io_uring_disabled to 0, or loosen the container's "
				      "seccomp profile");
	if (error == -ENOSYS)
		return failure(error, "the kernel lacks it, or a seccomp profile hides it");
	if (error)
		return failure(error, "cannot make a ring: %s", strerror(-error));
	if ((ring->features & NEEDED_FEATURES) == NEEDED_FEATURES)
		return 0;
	io_uring_queue_exit(ring);
	return failure(-EOPNOTSUPP, "this kernel's lacks operations; it takes Linux 5.11");
}

int ring_check(void)
{
	struct io_uring ring;
	int error = ring_open(&ring, 1);

	if (!error)
		io_uring_queue_exit(&ring);
	return error;
}

#else

int ring_check(void)
{
	return failure(-ENOSYS, "this Weft was built without liburing 2.2 or later");
}

#endif
