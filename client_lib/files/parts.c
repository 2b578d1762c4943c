/* A client learns that a directory has spread from its inode, or by being refused. */
#include "client_lib/files/parts.h"

#include "client_lib/net/call.h"
#include "common/base/failure.h"
#include "common/store/cookies.h"
#include "layout/parts.h"

#include <stdlib.h>

#define TRIES_MAX 3 /* a rename has two directories */

struct spread_directory {
	uint64_t number;
	uint32_t part_count;
	struct hash_link hashed;
};

void spread_directories_init(struct spread_directories *known)
{
	pthread_mutex_init(&known->mutex, NULL);
}

void spread_directories_fini(struct spread_directories *known)
{
	while (known->table.count > 0)
		free(hash_take_first(&known->table));
	pthread_mutex_destroy(&known->mutex);
}

void parts_note(struct weft *client, const struct inode *inode)
{
	struct spread_directories *known = client->spread;
	uint64_t number = part_directory(inode->number);
	struct spread_directory *directory;

	if (inode->part_count == 0)
		return;
	pthread_mutex_lock(&known->mutex);
	if (!hash_find(&known->table, &number, sizeof(number)) &&
	    (directory = malloc(sizeof(*directory)))) {
		*directory = (struct spread_directory){number, inode->part_count};
		HASH_ADD(&known->table, directory, number);
		known->has_any = true;
	}
	pthread_mutex_unlock(&known->mutex);
}

uint32_t parts_count(struct weft *client, uint64_t directory)
{
	struct spread_directories *known = client->spread;

	if (!known->has_any)
		return 0;
	pthread_mutex_lock(&known->mutex);

	const struct spread_directory *found =
		hash_find(&known->table, &directory, sizeof(directory));
	uint32_t count = found ? found->part_count : 0;

	pthread_mutex_unlock(&known->mutex);
	return count;
}

uint64_t parts_find(struct weft *client, uint64_t directory, const char *name)
{
	uint32_t count = name[0] ? parts_count(client, directory) : 0;

	return count ? part_for_cookie(directory, count,
				       cookie_of_name(client->credentials.store_id, name))
		     : directory;
}

static int get(struct weft *client, uint64_t number, struct inode *inode)
{
	union reply reply;
	int error = call_home(client, NULL, (struct request){OP_GET_INODE, number}, &reply);

	*inode = reply.node.inode;
	if (!error)
		parts_note(client, inode);
	return error;
}

int parts_learn(struct weft *client, uint64_t directory)
{
	return parts_count(client, directory) ? 0 : get(client, directory, &(struct inode){0});
}

static const char *name_in(const struct request *request)
{
	switch (request->operation) {
	case OP_LOOKUP:
		return request->lookup.name;
	case OP_MAKE:
		return request->make.name;
	case OP_LINK:
		return request->link.name;
	case OP_REMOVE:
		return request->remove.name;
	default:
		return request->rename.name;
	}
}

int parts_call(struct weft *client, struct request *request, union reply *reply)
{
	struct rename_request *rename = request->operation == OP_RENAME ? &request->rename : NULL;
	uint64_t directory = request->inode, other = rename ? rename->new_directory : directory;

	for (unsigned tries = 0; tries < TRIES_MAX; tries++) {
		request->inode = parts_find(client, directory, name_in(request));
		if (rename)
			rename->new_directory = parts_find(client, other, rename->new_name);

		int error = call_home(client, NULL, *request, reply);

		if (error != STATUS_SPREAD)
			return error;
		error = parts_learn(client, directory);
		if (!error)
			error = parts_learn(client, other);
		if (error)
			return error;
	}
	return failure(-EIO, "a directory's parts cannot be found; run fsck.weft");
}

int parts_add_up(struct weft *client, struct inode *inode)
{
	if (!inode_has_parts(inode))
		return 0;

	struct parts_sum sum = parts_sum_begin(inode);

	for (uint32_t i = 0; i < inode->part_count; i++) {
		struct inode part;
		int error = get(client, part_number(inode->number, i), &part);

		if (error)
			return error;
		parts_sum_add(&sum, &part);
	}
	*inode = sum.directory;
	return 0;
}
