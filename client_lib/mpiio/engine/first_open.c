/* Opens and deletes files by name. On a mount, the kernel checks the permissions. */
#include "engine/first_open.h"

#include "engine/error.h"
#include "engine/name.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define NEW_FILE_MODE 0666

/* These are hints: a file that another client has opened meanwhile keeps its layout. */
static void suggest(int fd, const char *attribute, uint64_t value)
{
	char text[24];

	if (value)
		fsetxattr(fd, attribute, text, snprintf(text, sizeof(text), "%" PRIu64, value), 0);
}

static int open_with_layout(const char *name, int flags, const struct weft_layout *layout)
{
	if (!(flags & O_CREAT) || !(layout->stripe_size || layout->stripe_count))
		return open(name, flags, NEW_FILE_MODE);

	int fd = open(name, flags | O_EXCL, NEW_FILE_MODE);
	if (fd < 0)
		return errno == EEXIST ? open(name, flags, NEW_FILE_MODE) : fd;
	suggest(fd, "user.weft.stripe_size", layout->stripe_size);
	suggest(fd, "user.weft.stripe_count", layout->stripe_count);
	return fd;
}

static int open_on_mount(struct first_open *first_open, const char *name, int flags,
			 const struct weft_layout *layout, struct weft_ticket *ticket)
{
	first_open->fd = open_with_layout(name, flags | O_CLOEXEC, layout);
	if (first_open->fd < 0)
		return error_from_errno();

	int result = weft_ticket_from_fd(first_open->fd, ticket);
	if (result == -ENOTTY)
		return error_set(MPI_ERR_BAD_FILE, "not a regular file on a Weft mount");
	return error_from_weft(result);
}

/* A store that cannot be used must not pass for a file that is missing. */
static int connect_to_store(struct weft **client)
{
	int result = weft_connect(NULL, NULL, client);

	if (result == 0)
		return MPI_SUCCESS;
	*client = NULL;
	return error_from_weft(result) == MPI_ERR_ACCESS ? MPI_ERR_ACCESS : MPI_ERR_IO;
}

static int open_in_store(struct first_open *first_open, const char *path, int flags,
			 const struct weft_layout *layout, struct weft_ticket *ticket)
{
	struct weft_file *file;
	int error = connect_to_store(&first_open->client);

	if (!error)
		error = error_from_weft(weft_open(first_open->client, path, flags,
						  NEW_FILE_MODE | WEFT_APPLY_UMASK, layout, &file));
	if (error)
		return error;
	first_open->file = file;
	return error_from_weft(weft_ticket_from_file(file, ticket));
}

int first_open_open(struct first_open *first_open, const char *name, int flags,
		    const struct weft_layout *layout, struct weft_ticket *ticket)
{
	const char *path = name_inside(name);

	*first_open = FIRST_OPEN_NONE;
	return path ? open_in_store(first_open, path, flags, layout, ticket)
		    : open_on_mount(first_open, name, flags, layout, ticket);
}

void first_open_refresh(const struct first_open *first_open)
{
	struct statx status;

	if (first_open->fd >= 0)
		statx(first_open->fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &status);
}

int first_open_close(struct first_open *first_open)
{
	int error = MPI_SUCCESS;

	if (first_open->fd >= 0 && close(first_open->fd) != 0)
		error = error_from_errno();
	if (first_open->file)
		error = error_from_weft(weft_close(first_open->file));
	if (first_open->client)
		weft_disconnect(first_open->client);
	*first_open = FIRST_OPEN_NONE;
	return error;
}

int first_open_delete(const char *name)
{
	const char *path = name_inside(name);
	struct weft *client;

	if (!path)
		return unlink(name) == 0 ? MPI_SUCCESS : error_from_errno();

	int error = connect_to_store(&client);
	if (error)
		return error;
	error = error_from_weft(weft_unlink(client, path));
	weft_disconnect(client);
	return error;
}
