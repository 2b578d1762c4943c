/* A source or a destination, and the volume that serves it. */
#include "tools/cp/operand.h"

#include "common/base/failure.h"
#include "common/base/files.h"
#include "common/process/command_line.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <weft_internal.h>

#define VOLUMES_MAX 16

/* One for each way to name a store. Those of one store share a client, which the first owns. */
static struct volume volumes[VOLUMES_MAX];
static bool owns_client[VOLUMES_MAX];
static size_t volume_count;

static void tell(void *context, const char *message)
{
	(void)context;
	command_say("%s", message);
}

static int find_volume(const char *store, const char *prefix, const struct volume **found)
{
	struct weft *client = NULL;

	for (const struct volume *volume = volumes; volume < volumes + volume_count; volume++) {
		if (strcmp(client_store(volume->client)->path, store) != 0)
			continue;
		client = volume->client;
		*found = volume;
		if (strcmp(volume->prefix, prefix) == 0)
			return 0;
	}
	if (volume_count == VOLUMES_MAX)
		return failure(-E2BIG, "the operands lie on more than %d mounts", VOLUMES_MAX);
	owns_client[volume_count] = !client;
	int error = client ? 0 : weft_connect(store, &(struct weft_options){.log = tell}, &client);
	if (error)
		return error;
	struct volume *volume = &volumes[volume_count++];
	*volume = (struct volume){.calls = &store_calls, .client = client};
	snprintf(volume->prefix, sizeof(volume->prefix), "%s", prefix);
	*found = volume;
	return 0;
}

static int choose_volume(struct operand *operand, bool writes)
{
	const struct location *location = &operand->location;
	char mount[PATH_MAX];

	operand->path = location->inner;
	if (location->resolved[0] == '\0')
		return find_volume(location->store, LOCATION_PREFIX, &operand->volume);
	if (location->store[0] != '\0') {
		size_t inner_bytes =
			strcmp(location->inner, "/") == 0 ? 0 : strlen(location->inner);

		snprintf(mount, sizeof(mount), "%.*s",
			 (int)(strlen(location->resolved) - inner_bytes), location->resolved);
		bool is_refused = writes && access(mount, W_OK) != 0 && errno == EROFS;
		if (!is_refused && find_volume(location->store, mount, &operand->volume) == 0)
			return 0;
	}
	operand->volume = &local_volume;
	operand->path = location->resolved;
	return 0;
}

int operand_find(const char *typed, bool follows, bool writes, struct operand *operand)
{
	int error = location_find(typed, follows, &operand->location);

	if (!error)
		error = choose_volume(operand, writes);
	if (error)
		return error;
	failure_clear();
	operand->absence =
		operand->volume->calls->stat(operand->volume->client, operand->path,
					     follows ? 0 : WEFT_NOFOLLOW, &operand->file_info);
	return 0;
}

bool operand_contains(const struct operand *outer, const struct volume *volume, const char *path)
{
	char shown[PATH_MAX];

	if (outer->volume->client == volume->client)
		return path_is_within(path, outer->path);
	/* A local tree may have a mount in it. */
	return !outer->volume->client && path_format(shown, "%s%s", volume->prefix, path) == 0 &&
	       path_is_within(shown, outer->path);
}

void operands_disconnect(void)
{
	for (size_t i = 0; i < volume_count; i++) {
		if (owns_client[i])
			weft_disconnect(volumes[i].client);
	}
	volume_count = 0;
}
