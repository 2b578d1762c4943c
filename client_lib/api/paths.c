/* Walks a path one name at a time. Nothing is cached, so the answer is always current. */
#include "client_lib/api/paths.h"

#include "client_lib/files/names.h"
#include "common/base/failure.h"

#include <string.h>

#define SYMLINKS_MAX 40

struct walk {
	struct weft *client;
	char text[WEFT_PATH_MAX];
	char *rest; /* of the text */
	unsigned symlinks;
};

int path_error(int error)
{
	return error == -ESTALE ? -ENOENT : error;
}

/* Takes the next name off the path. Returns 1 if it was the last, or 0. */
static int take_name(struct walk *walk, struct place *place)
{
	size_t length = strcspn(walk->rest, "/");

	if (length > NAME_BYTES_MAX)
		return -ENAMETOOLONG;
	memcpy(place->name, walk->rest, length);
	place->name[length] = '\0';
	walk->rest += length;
	place->must_be_directory = *walk->rest == '/';
	return walk->rest[strspn(walk->rest, "/")] == '\0';
}

/* Puts a link's destination in front of the rest of the path. */
static int follow(struct walk *walk, uint64_t link)
{
	char destination[SYMLINK_BYTES_MAX];
	size_t rest_bytes = strlen(walk->rest) + 1;

	if (++walk->symlinks > SYMLINKS_MAX)
		return -ELOOP;

	int length = names_read_bytes(walk->client, (struct request){OP_READ_SYMLINK, link},
				      destination, sizeof(destination));
	if (length <= 0)
		return length < 0 ? length : -ENOENT;
	if ((size_t)length + rest_bytes > sizeof(walk->text))
		return -ENAMETOOLONG;
	if (destination[0] == '/')
		return failure(-EXDEV, "a symbolic link on the way leads out of the file system");
	memmove(walk->text + length, walk->rest, rest_bytes);
	memcpy(walk->text, destination, (size_t)length);
	walk->rest = walk->text;
	return 0;
}

/* Handles "", "." and "..", which name a directory but no entry. */
static int step_without_entry(struct weft *client, struct place *place)
{
	struct inode directory = {.parent = place->directory};
	int error = strcmp(place->name, "..") ? 0 : names_get(client, place->directory, &directory);

	place->name[0] = '\0';
	place->referent = (struct referent){directory.parent, S_IFDIR};
	return error;
}

/* Returns 1 when the walk is over, or 0. */
static int step(struct walk *walk, enum path_end end, struct place *place)
{
	walk->rest += strspn(walk->rest, "/");
	place->referent = (struct referent){0};

	int last = take_name(walk, place);
	if (last < 0 || (last && end == PATH_PARENT && name_valid(place->name)))
		return last;

	int error = name_valid(place->name) ? names_find(walk->client, place->directory,
							 place->name, &place->referent)
					    : step_without_entry(walk->client, place);
	if (error)
		return last && error == -ENOENT ? 1 : error;
	if (S_ISLNK(place->referent.type) && (place->must_be_directory || end == PATH_FOLLOW))
		return follow(walk, place->referent.inode);
	if (place->must_be_directory && !S_ISDIR(place->referent.type))
		return -ENOTDIR;
	if (!last)
		place->directory = place->referent.inode;
	return last;
}

int path_walk(struct weft *client, const char *path, enum path_end end, struct place *place)
{
	struct walk walk = {.client = client, .rest = walk.text};
	size_t length = strnlen(path, sizeof(walk.text));
	int result = 0;

	failure_clear();
	if (length == sizeof(walk.text))
		return -ENAMETOOLONG;
	memcpy(walk.text, path, length + 1);
	place->directory = INODE_ROOT;
	while (result == 0)
		result = step(&walk, end, place);
	return path_error(MIN(result, 0));
}

int path_find(struct weft *client, const char *path, unsigned flags, struct referent *referent)
{
	struct place place;
	int error = flags & ~WEFT_NOFOLLOW
			    ? -EINVAL
			    : path_walk(client, path, flags ? PATH_NOFOLLOW : PATH_FOLLOW, &place);

	if (error)
		return error;
	*referent = place.referent;
	return referent->inode ? 0 : -ENOENT;
}

static struct weft_time time_of(struct timestamp timestamp)
{
	return (struct weft_time){timestamp.seconds, timestamp.nanoseconds};
}

void stat_of_inode(const struct weft *client, const struct inode *inode, struct weft_stat *stat)
{
	*stat = (struct weft_stat){
		.inode = inode->number,
		.size = inode->size,
		.allocated_bytes = inode->allocated_bytes,
		.device = inode->device,
		.mode = inode->mode,
		.links = inode->links,
		.uid = inode->uid,
		.gid = inode->gid,
		.accessed = time_of(inode->accessed),
		.modified = time_of(inode->modified),
		.changed = time_of(inode->changed),
		.layout = layout_of_inode(client, inode),
	};
}
