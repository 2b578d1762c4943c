/* The public calls on names and attributes. */
#include "client_lib/files/names.h"
#include "client_lib/api/modes.h"
#include "client_lib/api/paths.h"
#include "common/base/failure.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int weft_stat(struct weft *client, const char *path, unsigned flags, struct weft_stat *stat)
{
	struct referent referent;
	struct inode inode;
	int error = path_find(client, path, flags, &referent);

	if (!error)
		error = names_get(client, referent.inode, &inode);
	if (!error)
		stat_of_inode(client, &inode, stat);
	return path_error(error);
}

static int request_of_fields(unsigned fields, const struct weft_stat *values,
			     struct set_inode_request *set)
{
	_Static_assert(WEFT_SET_MODE == FIELD_MODE && WEFT_SET_UID == FIELD_UID &&
			       WEFT_SET_GID == FIELD_GID && WEFT_SET_ACCESSED == FIELD_ACCESSED &&
			       WEFT_SET_MODIFIED == FIELD_MODIFIED && WEFT_SET_SIZE == FIELD_SIZE &&
			       WEFT_SET_LAYOUT == FIELD_LAYOUT,
		       "the public bits are the wire's");
	if (fields >= 2 * WEFT_SET_LAYOUT)
		return -EINVAL;
	if ((fields & WEFT_SET_SIZE) && values->size > FILE_BYTES_MAX)
		return -EFBIG;
	*set = (struct set_inode_request){fields, values->mode, values->uid, values->gid};
	if (fields & WEFT_SET_ACCESSED)
		set->accessed =
			(struct timestamp){values->accessed.seconds, values->accessed.nanoseconds};
	if (fields & WEFT_SET_MODIFIED)
		set->modified =
			(struct timestamp){values->modified.seconds, values->modified.nanoseconds};
	if (fields & WEFT_SET_SIZE)
		set->size = values->size;
	if (!(fields & WEFT_SET_LAYOUT))
		return 0;
	set->fields |= FIELD_LOCAL;
	return policy_of_layout(&values->layout, &set->policy);
}

int weft_set_stat(struct weft *client, const char *path, unsigned flags, unsigned fields,
		  const struct weft_stat *values)
{
	struct set_inode_request set;
	struct referent referent;
	int error = path_find(client, path, flags, &referent);

	if (!error)
		error = request_of_fields(fields, values, &set);
	if (!error)
		error = names_set(client, referent.inode, set, &(struct inode){0});
	return path_error(error);
}

int weft_truncate(struct weft *client, const char *path, uint64_t size)
{
	return weft_set_stat(client, path, 0, WEFT_SET_SIZE, &(struct weft_stat){.size = size});
}

/* The place for a new name. */
static int find_vacancy(struct weft *client, const char *path, bool for_directory,
			struct place *place)
{
	int error = path_walk(client, path, PATH_PARENT, place);

	if (error)
		return error;
	if (!place->name[0])
		return -EEXIST;
	return place->must_be_directory && !for_directory ? -ENOENT : 0;
}

static int make_at(struct weft *client, const char *path, struct make_request make)
{
	struct place place;
	int error = find_vacancy(client, path, S_ISDIR(make.mode), &place);

	if (error)
		return error;
	memcpy(make.name, place.name, sizeof(make.name));
	make.uid = geteuid();
	make.gid = getegid();
	mode_resolve_umask(&make);
	return path_error(names_make(client, place.directory, &make, &(struct node_reply){0}));
}

int weft_mkdir(struct weft *client, const char *path, uint32_t mode)
{
	return make_at(
		client, path,
		(struct make_request){.mode = S_IFDIR | (mode & (ALLPERMS | WEFT_APPLY_UMASK))});
}

int weft_mknod(struct weft *client, const char *path, uint32_t mode, uint64_t device)
{
	if (S_ISDIR(mode))
		return -EPERM;
	return make_at(
		client, path,
		(struct make_request){.mode = mode & S_IFMT ? mode : mode | S_IFREG,
				      .device = S_ISCHR(mode) || S_ISBLK(mode) ? device : 0});
}

int weft_symlink(struct weft *client, const char *destination, const char *path)
{
	size_t length = strlen(destination);

	if (length == 0 || length > SYMLINK_BYTES_MAX)
		return length ? -ENAMETOOLONG : -ENOENT;
	return make_at(client, path,
		       (struct make_request){.mode = S_IFLNK | ACCESSPERMS,
					     .symlink = {destination, length}});
}

int weft_link(struct weft *client, const char *existing, const char *path)
{
	struct referent referent;
	struct place place;
	int error = path_find(client, existing, WEFT_NOFOLLOW, &referent);

	if (!error)
		error = find_vacancy(client, path, false, &place);
	if (!error)
		error = names_link(client, referent.inode, place.directory, place.name,
				   &(struct node_reply){0});
	return path_error(error);
}

/* With a trailing slash, only a directory may be meant. */
static int check_slash(struct weft *client, const struct place *place)
{
	struct referent referent;
	int error = names_find(client, place->directory, place->name, &referent);

	return error || S_ISDIR(referent.type) ? error : -ENOTDIR;
}

int weft_rename(struct weft *client, const char *from, const char *to, unsigned flags)
{
	struct place old, new;
	int error = path_walk(client, from, PATH_PARENT, &old);

	if (!error)
		error = path_walk(client, to, PATH_PARENT, &new);
	if (!error && (!old.name[0] || !new.name[0]))
		error = -EBUSY;
	if (!error && (old.must_be_directory || new.must_be_directory))
		error = check_slash(client, &old);
	if (!error)
		error = names_rename(client, old.directory, old.name, new.directory, new.name,
				     flags, &(struct renamed_reply){0});
	return path_error(error);
}

static int remove_at(struct weft *client, const char *path, bool is_directory)
{
	struct place place;
	int error = path_walk(client, path, PATH_PARENT, &place);

	if (!error && !place.name[0])
		error = !is_directory                        ? -EISDIR
			: place.referent.inode == INODE_ROOT ? -EBUSY
							     : -EINVAL;
	if (!error && place.must_be_directory)
		error = check_slash(client, &place);
	if (!error)
		error = names_remove(client, place.directory, place.name, is_directory,
				     &(struct node_reply){0});
	return path_error(error);
}

int weft_unlink(struct weft *client, const char *path)
{
	return remove_at(client, path, false);
}

int weft_rmdir(struct weft *client, const char *path)
{
	return remove_at(client, path, true);
}

int weft_readlink(struct weft *client, const char *path, char *buffer, size_t capacity)
{
	struct referent referent;
	int result = path_find(client, path, WEFT_NOFOLLOW, &referent);

	if (result == 0)
		result = names_read_bytes(client, (struct request){OP_READ_SYMLINK, referent.inode},
					  buffer, capacity);
	if (result < 0)
		return path_error(result);
	if ((size_t)result >= capacity)
		return -ERANGE;
	buffer[result] = '\0';
	return result;
}

struct weft_dir {
	pthread_mutex_t mutex;
	struct listing listing;
	size_t next;     /* in the batch */
	uint64_t cookie; /* of the last entry passed */
};

int weft_opendir(struct weft *client, const char *path, struct weft_dir **dir)
{
	struct referent referent;
	int error = path_find(client, path, 0, &referent);

	if (error)
		return error;
	if (!S_ISDIR(referent.type))
		return -ENOTDIR;
	*dir = malloc(sizeof(**dir));
	if (!*dir)
		return -ENOMEM;
	**dir = (struct weft_dir){.listing = {client, referent.inode}};
	pthread_mutex_init(&(*dir)->mutex, NULL);
	return 0;
}

int dir_next(struct weft_dir *dir, const struct listed_entry **entry)
{
	struct listing *listing = &dir->listing;

	while (dir->next < listing->count || !listing->complete) {
		if (dir->next >= listing->count) {
			int error = listing_fetch(listing, dir->cookie);

			dir->next = 0;
			if (error)
				return error == -ESTALE ? 0 : error;
			continue;
		}

		struct listed_entry *listed = &listing->entries[dir->next];
		int error = listed->has_inode ? 0
					      : names_get(listing->client, listed->referent.inode,
							  &listed->inode);

		if (error && error != -ESTALE)
			return error;
		dir->next++;
		dir->cookie = listed->cookie;
		*entry = listed;
		if (!error)
			return 1;
	}
	return 0;
}

bool dir_skip(struct weft_dir *dir)
{
	if (dir->next >= dir->listing.count)
		return false;
	dir->cookie = dir->listing.entries[dir->next++].cookie;
	return true;
}

int weft_readdir(struct weft_dir *dir, struct weft_entry *entry)
{
	failure_clear();
	pthread_mutex_lock(&dir->mutex);

	const struct listed_entry *listed = NULL;
	int result = dir_next(dir, &listed);

	if (result > 0) {
		assert(listed);
		assert(listed);
		memcpy(entry->name, listed->name, sizeof(entry->name));
		stat_of_inode(dir->listing.client, &listed->inode, &entry->stat);
	}
	pthread_mutex_unlock(&dir->mutex);
	return result;
}

void weft_closedir(struct weft_dir *dir)
{
	if (!dir)
		return;
	listing_fini(&dir->listing);
	pthread_mutex_destroy(&dir->mutex);
	free(dir);
}
