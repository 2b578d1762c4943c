/* Pages are taken under a mutex, so they either come before a write or see it. */
#include "fuse/direct_writes.h"

#include "layout/containers/list.h"

#include <stdlib.h>
#include <string.h>

#define PLACES 64

static struct place {
	pthread_mutex_t mutex;
	struct direct_write *writes;
} places[PLACES] = {[0 ... PLACES - 1] = {PTHREAD_MUTEX_INITIALIZER}};

int direct_writes_begin(struct direct_write *write)
{
	struct place *place = &places[write->number % PLACES];
	int error = wait_for_mutex(mount.client, &place->mutex);

	if (error)
		return error;
	DL_APPEND(place->writes, write);
	pthread_mutex_unlock(&place->mutex);
	return 0;
}

void direct_writes_end(struct direct_write *write)
{
	struct place *place = &places[write->number % PLACES];

	pthread_mutex_lock(&place->mutex);
	DL_DELETE(place->writes, write);
	pthread_mutex_unlock(&place->mutex);
}

int64_t direct_writes_store_pages(struct weft_file *file, struct blob pages, uint64_t offset,
				  page_writer *store)
{
	uint64_t number = open_inode_number(file_inode(file));
	struct place *place = &places[number % PLACES];
	const struct direct_write *write;
	uint8_t *copy = NULL;

	pthread_mutex_lock(&place->mutex);
	DL_FOREACH(place->writes, write) {
		uint64_t start = MAX(offset, write->offset);
		uint64_t end = MIN(offset + pages.bytes, write->offset + write->data.bytes);

		if (write->number != number || start >= end)
			continue;
		if (!copy)
			copy = memcpy(mount_reallocate(NULL, pages.bytes), pages.data, pages.bytes);
		memcpy(copy + (start - offset),
		       (const uint8_t *)write->data.data + (start - write->offset), end - start);
	}

	int64_t result = store(file, copy ? copy : pages.data, pages.bytes, offset, 0);

	pthread_mutex_unlock(&place->mutex);
	free(copy);
	return result;
}
