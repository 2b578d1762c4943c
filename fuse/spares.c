/* At most one for each file. The oldest go first. */
#include "fuse/spares.h"

#include "fuse/entries.h"
#include "layout/containers/hash.h"

#include <stdlib.h>

#define SPARES_MAX 16384U
#define SPARE_OBJECTS_MAX 524288U /* each has some memory for every target */

struct spare {
	uint64_t number;
	struct weft_file *file;
	struct hash_link hashed;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct hash spares;

/* Needs the mutex. */
static struct weft_file *take(struct spare *spare)
{
	struct weft_file *file = spare ? spare->file : NULL;

	if (spare)
		hash_remove(&spares, &spare->hashed);
	free(spare);
	return file;
}

static void close_if_any(struct weft_file *file)
{
	if (file)
		file_close(file);
}

static void add(struct weft_file *file)
{
	struct spare *spare = mount_reallocate(NULL, sizeof(*spare));

	*spare = (struct spare){open_inode_number(file_inode(file)), file};
	pthread_mutex_lock(&mutex);

	struct weft_file *displaced = take(hash_find(&spares, &spare->number, sizeof(uint64_t)));

	if (spares.count >= MIN(SPARES_MAX, SPARE_OBJECTS_MAX / mount.store->target_count))
		displaced = take(hash_first(&spares));
	HASH_ADD(&spares, spare, number);
	pthread_mutex_unlock(&mutex);
	close_if_any(displaced);
}

struct weft_file *spares_take(uint64_t number)
{
	pthread_mutex_lock(&mutex);

	struct weft_file *file = take(hash_find(&spares, &number, sizeof(number)));

	pthread_mutex_unlock(&mutex);
	return file;
}

void spares_close(uint64_t number)
{
	close_if_any(spares_take(number));
}

/* An empty file is left out: its layout can change only while no other client has it open. */
bool spares_keep(struct weft_file *file)
{
	struct inode inode = open_inode_latest(file_inode(file));

	if (file_access(file) != ACCESS_READ || inode.size == 0 || mount.is_ending ||
	    !entries_are_leased(inode.number))
		return false;
	file_reset(file);
	add(file);
	/* A recall that came meanwhile has not seen it. */
	if (mount.is_ending || !entries_are_leased(inode.number))
		spares_close(inode.number);
	return true;
}

void spares_ensure(uint64_t number)
{
	struct weft_file *file = spares_take(number);

	if (file || file_open(mount.client, number, ACCESS_READ, &(struct inode){0}, &file) == 0)
		add(file);
}

void spares_close_all(uint32_t target)
{
	struct spare *spare, *next;

	pthread_mutex_lock(&mutex);
	HASH_FOREACH_SAFE(&spares, spare, next)
		if (target == TARGETS_MAX || inode_home(spare->number) == target)
			file_close(take(spare));
	pthread_mutex_unlock(&mutex);
}
