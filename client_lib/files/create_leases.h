/* A client's side of create leases. While a daemon promises that only this client has added entries
 * to a directory, a name that the client has never asked to add is missing. Safe on any thread. */
#pragma once

#include "layout/wire/messages.h"

#include <pthread.h>

#define CREATE_LEASES_KEPT 16

struct weft;

struct create_leases {
	pthread_mutex_t mutex;
	uint64_t *filter; /* a Bloom filter of the names asked for, or NULL */
	uint32_t name_count;
	uint64_t filter_sequence; /* the filter has the names of all requests after this one */
	struct kept_lease {
		uint64_t directory;
		uint64_t until_us;
	} kept[CREATE_LEASES_KEPT];
};

void create_leases_init(struct create_leases *create_leases);
void create_leases_fini(struct create_leases *create_leases);

/* call_home(), as every request that may add an entry must be made. */
MUST_CHECK int create_leases_call_home(struct weft *client, struct request request,
				       union reply *reply);

/* Whether a name is sure to be missing. */
bool create_leases_rule_out(struct weft *client, uint64_t directory, const char *name);
