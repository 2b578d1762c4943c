/* Remembers the names that the client has asked to add, and the leases that it has been given. */
#include "client_lib/files/create_leases.h"

#include "client_lib/net/call.h"
#include "common/base/clock.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define FILTER_WORDS (128 * KIB)
#define NAMES_MAX (8 * FILTER_WORDS) /* by then, one missing name in 25 passes the filter */

/* A name's bits, which are all in one word of the filter. */
struct mark {
	size_t word;
	uint64_t bits;
};

void create_leases_init(struct create_leases *create_leases)
{
	*create_leases = (struct create_leases){0};
	pthread_mutex_init(&create_leases->mutex, NULL);
}

void create_leases_fini(struct create_leases *create_leases)
{
	free(create_leases->filter);
	pthread_mutex_destroy(&create_leases->mutex);
}

static struct mark mark_of(uint64_t directory, const char *name)
{
	uint64_t key[2] = {directory}, hash;
	struct mark mark = {0};

	crypto_shorthash((uint8_t *)&hash, (const uint8_t *)name, strlen(name), (uint8_t *)key);
	for (int i = 0; i < 4; i++, hash /= 64)
		mark.bits |= (uint64_t)1 << hash % 64;
	mark.word = hash % FILTER_WORDS;
	return mark;
}

static struct kept_lease *place_of(struct create_leases *create_leases, uint64_t directory)
{
	return &create_leases->kept[(directory + inode_home(directory)) % CREATE_LEASES_KEPT];
}

/* The request must have its sequence already, and not have been sent. */
static void note_name(struct weft *client, uint64_t directory, const char *name)
{
	struct create_leases *create_leases = client->create_leases;
	struct mark mark = mark_of(directory, name);

	pthread_mutex_lock(&create_leases->mutex);
	if (!create_leases->filter || create_leases->name_count++ == NAMES_MAX) {
		/* The first filter has every name. Any later one has missed some. */
		if (create_leases->name_count > 0)
			create_leases->filter_sequence = client_next_number(client);
		free(create_leases->filter);
		create_leases->filter = calloc(FILTER_WORDS, sizeof(*create_leases->filter));
		create_leases->name_count = 1;
		memset(create_leases->kept, 0, sizeof(create_leases->kept));
	}
	if (create_leases->filter)
		create_leases->filter[mark.word] |= mark.bits;
	pthread_mutex_unlock(&create_leases->mutex);
}

/* It counts from before the request was sent, and ends early in case the clocks' rates differ. */
static void note_lease(struct create_leases *create_leases, uint64_t directory,
		       struct create_lease_reply create_lease, uint64_t asked_us)
{
	pthread_mutex_lock(&create_leases->mutex);
	if (create_leases->filter && create_lease.first_sequence > create_leases->filter_sequence)
		*place_of(create_leases, directory) =
			(struct kept_lease){directory, asked_us + create_lease.promised_us -
							       create_lease.promised_us / 8};
	pthread_mutex_unlock(&create_leases->mutex);
}

int create_leases_call_home(struct weft *client, struct request request, union reply *reply)
{
	uint64_t asked_us = clock_us();
	struct call call;

	call_init(&call, client, inode_home(request.inode), request);
	if (request.operation == OP_MAKE)
		note_name(client, request.inode, request.make.name);
	else if (request.operation == OP_LINK)
		note_name(client, request.inode, request.link.name);
	else if (request.operation == OP_RENAME)
		note_name(client, request.rename.new_directory, request.rename.new_name);

	int error = calls_run(&call);

	*reply = call.reply;
	call_fini(&call);
	if (!error && request.operation == OP_MAKE && reply->node.create_lease.promised_us > 0)
		note_lease(client->create_leases, request.inode, reply->node.create_lease,
			   asked_us);
	return error;
}

bool create_leases_rule_out(struct weft *client, uint64_t directory, const char *name)
{
	struct create_leases *create_leases = client->create_leases;
	const struct kept_lease *lease = place_of(create_leases, directory);

	pthread_mutex_lock(&create_leases->mutex);

	bool missing = lease->directory == directory && clock_us() < lease->until_us;

	if (missing) {
		struct mark mark = mark_of(directory, name);

		missing = (create_leases->filter[mark.word] & mark.bits) != mark.bits;
	}
	pthread_mutex_unlock(&create_leases->mutex);
	return missing;
}
