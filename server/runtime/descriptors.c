/* Shares of RLIMIT_NOFILE. */
#include "server/runtime/descriptors.h"

#include "common/base/failure.h"

#include <sys/resource.h>

#define LIMIT_MIN 256
/* The log, the listener, the loop, the database's logs and compactions, and the worker threads. */
#define OTHERS_MAX 64

struct descriptor_shares descriptors;

int descriptors_divide(void)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_cur < LIMIT_MIN)
		return failure(
			-EMFILE,
			"only %ju files may be open at once (ulimit -Hn), and a daemon needs %d",
			(uintmax_t)limit.rlim_cur, LIMIT_MIN);

	unsigned all = (unsigned)MIN(limit.rlim_cur, MIB);

	descriptors = (struct descriptor_shares){
		.database = MIN(all / 8, 256),
		.cached_objects = MIN(all / 8, 512),
		.syncs = MIN(all / 32, 256),
		.peer_streams = MIN(all / 8, 2048),
	};

	unsigned left = all - OTHERS_MAX - descriptors.database - descriptors.cached_objects -
			descriptors.syncs - descriptors.peer_streams;

	descriptors.connections = MIN(left / 2, 16384);
	return 0;
}
