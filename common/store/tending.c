/* Unlike an entry in the list of processes, a lock goes with its host. */
#include "common/store/tending.h"

#include "common/base/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "copies."

/* A disk's line always has the same length, so the file is written over in place. */
#define ROOM_FORMAT "%020" PRIu64 " %020" PRIu64 "\n"
#define ROOM_BYTES 42

static int open_file(const struct store *store, const char *host, int flags)
{
	char path[PATH_MAX];

	return path_format(path, "%s/run/" PREFIX "%s", store->path, host)
		       ? -1
		       : open(path, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
}

int tending_open(const struct store *store, const char *host)
{
	return open_file(store, host, O_RDWR | O_CREAT);
}

bool tending_goes_on(const struct store *store, const char *host)
{
	struct flock lock = {.l_type = F_WRLCK};
	int fd = open_file(store, host, O_RDONLY);

	if (fd < 0)
		return false;

	bool is_locked = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

	close(fd);
	return is_locked;
}

void tending_visit_hosts(const struct store *store, void (*visit)(void *context, const char *host),
			 void *context)
{
	DIR *run = folder_open(store->path, "run");

	for (const char *name; (name = folder_next(run, PREFIX));)
		if (tending_goes_on(store, name + strlen(PREFIX)))
			visit(context, name + strlen(PREFIX));
}

/* It is opened anew, since NFS sends what was written when a file is closed. */
bool tending_write_room(const struct store *store, const char *host, const struct disk_room *rooms)
{
	char text[DISKS_MAX * ROOM_BYTES + 1], *end = text;
	int fd = open_file(store, host, O_WRONLY);

	if (fd < 0)
		return false;
	for (uint32_t disk = 0; disk < disks_count(store); disk++)
		end += sprintf(end, ROOM_FORMAT, rooms[disk].id, rooms[disk].free_bytes);

	bool is_written = write(fd, text, (size_t)(end - text)) == end - text;

	return close(fd) == 0 && is_written;
}

bool tending_read_room(const struct store *store, const char *host, struct disk_room *rooms)
{
	char text[DISKS_MAX * ROOM_BYTES + 1] = "", *next = text;
	ssize_t bytes = (ssize_t)disks_count(store) * ROOM_BYTES;
	int fd = open_file(store, host, O_RDONLY);

	if (fd < 0)
		return false;

	bool is_whole = read(fd, text, (size_t)bytes) == bytes;

	close(fd);
	for (uint32_t disk = 0; disk < disks_count(store); disk++) {
		rooms[disk].id = strtoull(next, &next, 10);
		rooms[disk].free_bytes = strtoull(next, &next, 10);
	}
	return is_whole;
}
