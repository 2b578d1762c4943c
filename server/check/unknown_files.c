/* Lists the folder of objects, one group at a time. Names that no daemon would make are ignored. */
#include "server/check/unknown_files.h"

#include "server/db/folder.h"
#include "server/db/state.h"
#include "server/loop/workers.h"
#include "server/objects/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#define GROUP_FILES ((uint64_t)1 << GROUP_BITS)
#define GROUP_DIGITS 12
#define FILE_DIGITS 16
#define NO_GROUP ((uint64_t)TARGETS_MAX << (INODE_COUNTER_BITS - GROUP_BITS))

struct listing {
	uint64_t least_group;
	uint64_t group; /* the first that exists from there on */
	bool present[GROUP_FILES];
};

static void note_name(struct listing *listing, const char *name, size_t digits)
{
	uint64_t number = strtoull(name, NULL, 16);

	if (strlen(name) != digits || strspn(name, "0123456789abcdef") != digits)
		return;
	if (digits == GROUP_DIGITS && number >= listing->least_group)
		listing->group = MIN(listing->group, number);
	if (digits == FILE_DIGITS && number >> GROUP_BITS == listing->group)
		listing->present[number % GROUP_FILES] = true;
}

static int list_numbers(const char *path, size_t digits, struct listing *listing)
{
	int fd = openat(this_daemon.folder_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!folder) {
		/* The objects in it are unreadable, and are reported as such. */
		bool is_barred = digits == FILE_DIGITS && (errno == EACCES || errno == ELOOP);
		int error = errno == ENOTDIR || is_barred ? 0 : -errno;

		if (fd >= 0)
			close(fd);
		return error;
	}
	for (errno = 0; (entry = readdir(folder)); errno = 0)
		note_name(listing, entry->d_name, digits);

	int error = -errno;

	closedir(folder);
	return error;
}

/* Runs on a worker thread. */
static int list_next_group(void *argument)
{
	struct listing *listing = argument;
	int error = list_numbers(OBJECTS_FOLDER, GROUP_DIGITS, listing);

	if (error || listing->group == NO_GROUP)
		return error;
	return list_numbers(object_group_path(listing->group << GROUP_BITS).text, FILE_DIGITS,
			    listing);
}

static void add_if_unknown(struct page *page, uint64_t inode)
{
	struct object_record record;
	struct stat file;

	if (db_get(key_of(TABLE_OBJECTS, inode), codec_object_record, &record) ||
	    fstatat(this_daemon.folder_fd, object_file_path(inode).text, &file, 0) != 0 ||
	    !S_ISREG(file.st_mode) || file.st_size == 0)
		return;

	struct found_object unknown = {.length = (uint64_t)file.st_size,
				       .has_data = true,
				       .predates_cut = file.st_mtime <= state_cut_seconds()};

	page_add(page, &(struct finding){inode, .object = unknown});
}

int unknown_files_scan(struct page *page)
{
	struct listing *listing = allocate(sizeof(*listing));
	uint64_t *inode = &page->cursor.number;

	listing->least_group = *inode >> GROUP_BITS;
	listing->group = NO_GROUP;

	int error = worker_run(list_next_group, listing);

	page->complete = listing->group == NO_GROUP;
	*inode = MAX(*inode, listing->group << GROUP_BITS);
	for (; *inode >> GROUP_BITS == listing->group && !page_is_full(page); ++*inode)
		if (listing->present[*inode % GROUP_FILES]) {
			add_if_unknown(page, *inode);
			fiber_pace();
		}
	free(listing);
	return error;
}
