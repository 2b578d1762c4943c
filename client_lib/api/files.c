/* The public calls that open, close, size and lock files, and their counters. weft_fsync() is in
 * files/fsync.c, and the calls on holes are in files/holes.c. */
#include "client_lib/api/modes.h"
#include "client_lib/api/paths.h"
#include "client_lib/files/file.h"
#include "client_lib/files/locks.h"
#include "client_lib/files/names.h"
#include "client_lib/files/requests.h"
#include "client_lib/files/upkeep.h"
#include "client_lib/inodes/writes.h"
#include "client_lib/net/call.h"
#include "common/base/failure.h"

#include <string.h>
#include <unistd.h>

#define OPEN_FLAGS_KNOWN (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_NOFOLLOW | O_CLOEXEC)
#define OPEN_TRIES_MAX 16

static int open_existing(struct weft *client, struct referent referent, int flags,
			 struct weft_file **file)
{
	if (S_ISLNK(referent.type))
		return -ELOOP;

	int error =
		file_open(client, referent.inode, access_of_flags(flags), &(struct inode){0}, file);
	if (error || !(flags & O_TRUNC))
		return error;
	error = weft_ftruncate(*file, 0);
	if (error)
		file_close(*file);
	return error;
}

static int try_open(struct weft *client, const char *path, int flags, struct make_request *make,
		    struct weft_file **file)
{
	bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
	enum path_end end = flags & O_NOFOLLOW ? PATH_NOFOLLOW : PATH_FOLLOW;
	struct place place;
	int error = path_walk(client, path, exclusive ? PATH_PARENT : end, &place);

	if (error)
		return error;
	if (place.referent.inode)
		return exclusive ? -EEXIST : open_existing(client, place.referent, flags, file);
	if (!(flags & O_CREAT))
		return -ENOENT;
	if (place.must_be_directory)
		return -EISDIR;
	memcpy(make->name, place.name, sizeof(make->name));
	error = file_create(client, place.directory, make, &(struct node_reply){0}, file);
	return error == -EEXIST && !exclusive ? -ESTALE : error;
}

int weft_open(struct weft *client, const char *path, int flags, uint32_t mode,
	      const struct weft_layout *layout, struct weft_file **file)
{
	struct make_request make = {.mode = S_IFREG | (mode & (ALLPERMS | WEFT_APPLY_UMASK)),
				    .uid = geteuid(),
				    .gid = getegid(),
				    .access = access_of_flags(flags)};

	if ((flags & ~OPEN_FLAGS_KNOWN) || !make.access ||
	    ((flags & O_TRUNC) && !(make.access & ACCESS_WRITE)))
		return failure(-EINVAL, "weft_open() does not take the flags %#x", (unsigned)flags);

	int error = policy_of_layout(layout, &make.policy);
	if (error)
		return error;
	mode_resolve_umask(&make);
	/* Others may make or remove the name between looking and opening. */
	for (unsigned tries = 0; tries < OPEN_TRIES_MAX; tries++) {
		error = try_open(client, path, flags, &make, file);
		if (error != -ESTALE)
			break;
	}
	return path_error(error);
}

int weft_close(struct weft_file *file)
{
	if (!file)
		return 0;

	struct weft *client = file->inode->client;
	uint32_t home = inode_home(file->inode->number);
	bool owns_client = file->owns_client;

	failure_clear();
	requests_await_file(file);

	int unheard = requests_take_failure(file);
	int error = file_close(file);

	if (owns_client)
		weft_disconnect(client);
	else
		upkeep_close_now(client, home);
	return error ? error : unheard;
}

int weft_fstat(struct weft_file *file, struct weft_stat *stat)
{
	struct inode inode;

	failure_clear();

	int error = open_inode_refresh(file->inode, &inode);
	if (!error)
		stat_of_inode(file->inode->client, &inode, stat);
	return error;
}

int weft_ftruncate(struct weft_file *file, uint64_t size)
{
	failure_clear();
	if (!(file->access & ACCESS_WRITE))
		return -EBADF;
	if (size > FILE_BYTES_MAX)
		return -EFBIG;
	return names_set_open(file->inode, (struct set_inode_request){FIELD_SIZE, .size = size},
			      &(struct inode){0});
}

int weft_file_targets(struct weft_file *file, uint32_t *targets, size_t capacity)
{
	struct striping striping = open_inode_latest(file->inode).striping;

	for (uint32_t i = 0; i < MIN(striping.object_count, capacity); i++)
		targets[i] = striping_target(&striping, i);
	return (int)striping.object_count;
}

int weft_lock(struct weft_file *file, enum weft_lock_mode mode, unsigned flags, uint64_t offset,
	      uint64_t bytes)
{
	bool whole = flags & WEFT_LOCK_FLOCK;
	struct lock lock = {
		.owner = file->id,
		.space = whole ? LOCK_SPACE_FLOCK : LOCK_SPACE_RANGE,
		.mode = mode,
		.pid = (uint32_t)getpid(),
		.start = whole ? 0 : offset,
		.end = whole || bytes == 0 ? LOCK_END_OF_FILE : offset + bytes,
	};

	failure_clear();
	if (mode > WEFT_LOCK_EXCLUSIVE || (flags & ~(WEFT_LOCK_WAIT | WEFT_LOCK_FLOCK)))
		return -EINVAL;
	if (!range_fits(offset, bytes))
		return -EOVERFLOW;
	return locks_set(file, lock, flags & WEFT_LOCK_WAIT, flags & WEFT_LOCK_WAIT);
}

static int count(struct weft_file *file, struct count_request request, int64_t *previous)
{
	union reply reply;

	failure_clear();

	int error =
		open_inode_call(file->inode, (struct request){OP_COUNT, .count = request}, &reply);
	if (!error && previous)
		*previous = reply.number;
	return error;
}

int weft_counter_add(struct weft_file *file, uint64_t key, int64_t amount, int64_t *previous)
{
	return count(file, (struct count_request){key, true, amount}, previous);
}

int weft_counter_set(struct weft_file *file, uint64_t key, int64_t value)
{
	return count(file, (struct count_request){key, false, value}, NULL);
}
