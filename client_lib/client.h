/* A client of one store. Any thread may use it. It embeds the state of each part of the library,
 * so this header alone includes from the layers above it. */
#pragma once

#include "client_lib/files/create_leases.h"
#include "client_lib/files/requests.h"
#include "client_lib/io/piece_pool.h"
#include "client_lib/net/background.h"
#include "client_lib/net/link.h"
#include "common/net/auth.h"
#include "common/store/store.h"

#include <weft.h>

/* What a client shows to daemons. */
struct credentials {
	uint8_t store_id[STORE_ID_BYTES];
	uint8_t secret[SECRET_BYTES];
	struct grant grant;
	uint32_t target_count;
};

/* The targets on the client's own host, found when they are first needed. */
struct near_targets {
	pthread_mutex_t mutex;
	bool known;
	uint32_t count, turn;
	uint16_t targets[TARGETS_MAX];
};

struct weft {
	struct store *store; /* NULL for a ticket's client */
	struct credentials credentials;
	struct weft_options options;
	uint64_t id;
	atomic_uint_least64_t last_number;
	atomic_uint daemons_target_count; /* once it has proved to be another */
	struct link *links;               /* one for each target */

	pthread_mutex_t inodes_mutex;
	struct open_inode *inodes;
	struct unsynced_object *unsynced;

	struct near_targets near;
	struct create_leases create_leases;
	struct background lease_thread, upkeep_thread;
	atomic_bool files_need_tending;
	uint64_t tended_us;
	struct piece_pool pieces;
	struct request_queue requests;
};

/* A number that this client has not used before, for a request, a handle or a lock's owner. */
uint64_t client_next_number(struct weft *client);

#define TEND_DELAY_US 200000 /* between two of the upkeep thread's passes over the files */

/* Says that some file has buffered writes or unwanted locks. */
void client_ask_for_tending(struct weft *client);

PRINTF_LIKE(2) void client_log(const struct weft *client, const char *format, ...);

/* Starts a thread that no signal is delivered to. */
MUST_CHECK int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
