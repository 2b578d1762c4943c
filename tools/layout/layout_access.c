/* Reading and changing layouts. */
#include "tools/layout/layout_access.h"

#include "common/base/failure.h"
#include "layout/parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <weft_internal.h>

#define ATTRIBUTE "user.weft."

static bool suits_a_file(const struct layout_change *change)
{
	return change && !change->sets_local && !change->spreads;
}

static int check_kind(uint32_t mode, const struct layout_change *change)
{
	if (!S_ISDIR(mode) && !S_ISREG(mode))
		return failure(-EINVAL, "only files and directories have a layout");
	if (change && !suits_a_file(change) && !S_ISDIR(mode))
		return failure(-ENOTDIR, "--%s applies to a directory",
			       change->spreads ? "spread" : "local");
	return 0;
}

static int explain_refusal(int error, uint32_t mode)
{
	if (error == -EFBIG && S_ISDIR(mode))
		return failure(error,
			       "it is too large to spread, with more than %d entries or 1.5 MiB of "
			       "names; spread a new directory, and move the entries there",
			       SPREAD_ENTRIES_MAX);
	if (!error || !S_ISREG(mode) || error == -EACCES || error == -EROFS || error == -EIO)
		return error;
	return failure(error,
		       "a file's layout is fixed once it has held data, or while another client "
		       "has it open; set it on a new file or its directory, and copy this one");
}

static int set_number(const char *path, const char *name, uint64_t value)
{
	char text[24];
	int bytes = snprintf(text, sizeof(text), "%" PRIu64, value);

	return setxattr(path, name, text, (size_t)bytes, 0) == 0 ? 0 : -errno;
}

/* Reads up to capacity numbers with commas between. */
static int get_numbers(const char *path, const char *name, uint32_t *numbers, size_t capacity)
{
	char text[TARGETS_MAX * sizeof("1023,")], *cursor = text;
	ssize_t bytes = getxattr(path, name, text, sizeof(text) - 1);

	if (bytes < 0)
		return -errno;
	text[bytes] = '\0';
	for (size_t i = 0; cursor && i < capacity; i++)
		numbers[i] = (uint32_t)strtoul(strsep(&cursor, ","), NULL, 10);
	return 0;
}

static int change_on_mount(const char *path, const struct layout_change *change)
{
	int error = change->spreads ? set_number(path, ATTRIBUTE "spread", 1) : 0;

	if (!error && change->stripe_size)
		error = set_number(path, ATTRIBUTE "stripe_size", change->stripe_size);
	if (!error && change->stripe_count)
		error = set_number(path, ATTRIBUTE "stripe_count", change->stripe_count);
	if (!error && change->sets_local)
		error = set_number(path, ATTRIBUTE "local", change->local);
	return error;
}

static int access_on_mount(const char *path, const struct layout_change *change,
			   struct layout_info *info)
{
	uint32_t stripe_size = 0, local = 0, spread = 0;
	struct stat status;

	if (suits_a_file(change) && access(path, F_OK) != 0 && mknod(path, S_IFREG | 0666, 0) != 0)
		return -errno;
	if (stat(path, &status) != 0)
		return -errno;
	int error = check_kind(status.st_mode, change);
	if (!error && change)
		error = explain_refusal(change_on_mount(path, change), status.st_mode);
	if (!error)
		error = get_numbers(path, ATTRIBUTE "stripe_size", &stripe_size, 1);
	if (!error)
		error = get_numbers(path, ATTRIBUTE "stripe_count", &info->layout.stripe_count, 1);
	info->is_directory = S_ISDIR(status.st_mode);
	if (!error && info->is_directory)
		error = get_numbers(path, ATTRIBUTE "local", &local, 1);
	if (!error && info->is_directory)
		error = get_numbers(path, ATTRIBUTE "spread", &spread, 1);
	else if (!error)
		error = get_numbers(path, ATTRIBUTE "targets", info->targets, TARGETS_MAX);
	info->has_spread = spread;
	info->size = (uint64_t)status.st_size;
	info->layout.stripe_size = stripe_size;
	info->layout.flags = local ? WEFT_LAYOUT_LOCAL : 0;
	return error;
}

static int change_by_library(struct weft *client, const char *path, struct weft_stat *stat,
			     const struct layout_change *change)
{
	int error = 0;

	if (change->spreads)
		error = path_error(names_set(client, stat->inode,
					     (struct set_inode_request){FIELD_SPREAD},
					     &(struct inode){0}));
	if (change->stripe_size)
		stat->layout.stripe_size = change->stripe_size;
	if (change->stripe_count)
		stat->layout.stripe_count = change->stripe_count;
	if (change->sets_local)
		stat->layout.flags = change->local ? WEFT_LAYOUT_LOCAL : 0;
	if (!error && (change->stripe_size || change->stripe_count || change->sets_local))
		error = weft_set_stat(client, path, 0, WEFT_SET_LAYOUT, stat);
	return error ? explain_refusal(error, stat->mode) : weft_stat(client, path, 0, stat);
}

static int learn_spreading(struct weft *client, uint64_t directory, struct layout_info *info)
{
	struct node_reply node = {0};
	int error = names_get_node(client, directory, &node);

	info->has_spread = inode_has_parts(&node.inode);
	return path_error(error);
}

static int access_by_library(struct weft *client, const char *path,
			     const struct layout_change *change, struct layout_info *info)
{
	struct weft_stat stat;
	struct weft_file *file;
	int error = weft_stat(client, path, 0, &stat);

	if (error == -ENOENT && suits_a_file(change)) {
		error = weft_mknod(client, path, S_IFREG | 0666 | WEFT_APPLY_UMASK, 0);
		if (!error)
			error = weft_stat(client, path, 0, &stat);
	}
	if (!error)
		error = check_kind(stat.mode, change);
	if (!error && change)
		error = change_by_library(client, path, &stat, change);
	if (error)
		return error;
	info->is_directory = S_ISDIR(stat.mode);
	info->size = stat.size;
	info->layout = stat.layout;
	if (info->is_directory)
		return learn_spreading(client, stat.inode, info);
	error = weft_open(client, path, O_RDONLY, 0, NULL, &file);
	if (error)
		return error;
	weft_file_targets(file, info->targets, TARGETS_MAX);
	return weft_close(file);
}

int layout_access(const struct location *location, const struct layout_change *change,
		  struct layout_info *info)
{
	struct weft *client;

	*info = (struct layout_info){0};
	if (location->store[0] == '\0')
		return access(location->resolved, F_OK) != 0 && !change
			       ? -errno
			       : failure(-ENOTTY, "it is not on a Weft mount");
	if (location->resolved[0] != '\0')
		return access_on_mount(location->resolved, change, info);
	int error = weft_connect(location->store, NULL, &client);
	if (error)
		return error;
	error = access_by_library(client, location->inner, change, info);
	weft_disconnect(client);
	return error;
}
