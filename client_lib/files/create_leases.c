/* Remembers the names that the client has asked to add, and the promises that it has been given. */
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

void claims_init(struct claims *claims)
{
	*claims = (struct claims){0};
	pthread_mutex_init(&claims->mutex, NULL);
}

void claims_fini(struct claims *claims)
{
	free(claims->filter);
	pthread_mutex_destroy(&claims->mutex);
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

static struct promise *place_of(struct claims *claims, uint64_t directory)
{
	return &claims->promises[(directory + inode_home(directory)) % CLAIMS_KEPT];
}

/* The request must have its sequence already, and not have been sent. */
static void note_name(struct weft *client, uint64_t directory, const char *name)
{
	struct claims *claims = &client->claims;
	struct mark mark = mark_of(directory, name);

	pthread_mutex_lock(&claims->mutex);
	if (!claims->filter || claims->name_count++ == NAMES_MAX) {
		/* The first filter has every name. Any later one has missed some. */
		if (claims->name_count > 0)
			claims->filter_sequence = client_next_number(client);
		free(claims->filter);
		claims->filter = calloc(FILTER_WORDS, sizeof(*claims->filter));
		claims->name_count = 1;
		memset(claims->promises, 0, sizeof(claims->promises));
	}
	if (claims->filter)
		claims->filter[mark.word] |= mark.bits;
	pthread_mutex_unlock(&claims->mutex);
}

/* It counts from before the request was sent, and ends early in case the clocks' rates differ. */
static void note_promise(struct claims *claims, uint64_t directory, struct claim_reply claim,
			 uint64_t asked_us)
{
	pthread_mutex_lock(&claims->mutex);
	if (claims->filter && claim.first_sequence > claims->filter_sequence)
		*place_of(claims, directory) = (struct promise){
			directory, asked_us + claim.promised_us - claim.promised_us / 8};
	pthread_mutex_unlock(&claims->mutex);
}

int claims_call_home(struct weft *client, struct request request, union reply *reply)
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
	if (!error && request.operation == OP_MAKE && reply->node.claim.promised_us > 0)
		note_promise(&client->claims, request.inode, reply->node.claim, asked_us);
	return error;
}

bool claims_rule_out(struct weft *client, uint64_t directory, const char *name)
{
	struct claims *claims = &client->claims;
	const struct promise *promise = place_of(claims, directory);

	pthread_mutex_lock(&claims->mutex);

	bool missing = promise->directory == directory && clock_us() < promise->until_us;

	if (missing) {
		struct mark mark = mark_of(directory, name);

		missing = (claims->filter[mark.word] & mark.bits) != mark.bits;
	}
	pthread_mutex_unlock(&claims->mutex);
	return missing;
}
