/* What every part of a daemon knows about the process that it runs in. A daemon serves one target
 * on one thread, so its modules keep their state in file-scope variables, without locks. */
#pragma once

#include "common/base/log.h"
#include "common/store/store.h"
#include "layout/containers/hash.h"
#include "layout/containers/list.h"
#include "layout/wire/status.h"

#include <stdlib.h>
#include <string.h>

struct this_daemon {
	const struct store *store;
	uint32_t target_count, used_count; /* as in the store, which may have grown since */
	uint32_t target;
	uint32_t copy;   /* its id; 0 in a store without copies */
	bool awaits_map; /* it is stopping only so that its successor can go by one */
	const char *path;
	uint32_t disk; /* that has the path, by its place among the data folders */
	int folder_fd;
	uint64_t run; /* random; tells this process from its predecessors */
	uint64_t started_ms;
	uint64_t serving_ms;     /* since when it is the target's primary, or 0 */
	bool takes_clients;      /* a moment later */
	uint32_t current_copies; /* of its target, by the latest map */
	struct standbys standbys;
	struct counters counters;
};

extern struct this_daemon this_daemon;

/* Goes on while the daemon is stopped. Never 0. */
uint64_t uptime_ms(void);

/* Logs and exits. Everything acknowledged is stored, and the rank starts a successor. */
PRINTF_LIKE(1) _Noreturn void die(const char *format, ...);

/* Zeroed memory. Dies if there is none: every allocation is bounded, so that is not a request's
 * fault. */
void *allocate(size_t bytes);

/* Likewise from buffer_new(), and not zeroed. */
void *allocate_buffer(size_t bytes);

/* Marks a place where a test may kill the daemon. Does nothing in a release build. */
void crash_point(const char *name);

/* Whether a test wants fibers held up at this place. Never, in a release build. */
bool pause_is_wanted(const char *name);
