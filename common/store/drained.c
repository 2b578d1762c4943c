/* A file for each host, under the name that the host gives itself. It is empty until cleared. */
#include "common/store/drained.h"

#include "common/base/failure.h"
#include "common/base/files.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int record_path(const struct store *store, const char *host, char path[PATH_MAX])
{
	if (!name_valid(host))
		return failure(-EINVAL, "'%s' is no name for a host", host);
	return path_format(path, "%s/" STORE_DRAINED_NAME "/%s", store->path, host);
}

bool host_is_drained(const struct store *store, const char *host)
{
	char path[PATH_MAX];

	return record_path(store, host, path) == 0 && access(path, F_OK) == 0;
}

int host_set_drained(const struct store *store, const char *host, bool is_drained)
{
	char path[PATH_MAX], folder[PATH_MAX];
	int error = record_path(store, host, path);

	if (error || (is_drained && host_is_drained(store, host)))
		return error;
	if (!is_drained)
		return unlink(path) == 0 || errno == ENOENT ? 0 : path_failure("remove", path);
	error = folder_make(dirname(memcpy(folder, path, sizeof(folder))), 0755);
	return error ? error : file_replace(path, "", 0644);
}

bool host_is_cleared(const struct store *store, const char *host)
{
	char path[PATH_MAX];
	struct stat record;

	return record_path(store, host, path) == 0 && stat(path, &record) == 0 &&
	       record.st_size > 0;
}

/* It must not bring back a record that `weft add` has just removed. */
void host_note_cleared(const struct store *store, const char *host)
{
	char path[PATH_MAX];
	int fd = record_path(store, host, path) ? -1 : open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	dprintf(fd, "cleared\n");
	close(fd);
}
