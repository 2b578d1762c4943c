/* Paths and small local files. */
#include "common/base/files.h"

#include "common/base/failure.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define COUNT_TEXT_MAX 32

int path_failure(const char *action, const char *path)
{
	int error = errno;

	return failure(-error, "cannot %s %s: %s", action, path, strerror(error));
}

int path_format(char path[PATH_MAX], const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int bytes = vsnprintf(path, PATH_MAX, format, arguments);
	va_end(arguments);
	if (bytes < 0 || bytes >= PATH_MAX)
		return failure(-ENAMETOOLONG, "the path %.80s... is longer than %d bytes", path,
			       PATH_MAX - 1);
	return 0;
}

int path_absolute(const char *path, char absolute[PATH_MAX])
{
	char here[PATH_MAX];

	if (path[0] == '\0')
		return failure(-EINVAL, "the path is empty");
	if (path[0] == '/')
		return path_format(absolute, "%s", path);
	if (!getcwd(here, sizeof(here)))
		return path_failure("find", "the working directory");
	while (strncmp(path, "./", 2) == 0)
		path += 1 + strspn(path + 1, "/");
	return path_format(absolute, "%s/%s", strcmp(here, "/") == 0 ? "" : here, path);
}

int path_resolve(const char *path, char resolved[PATH_MAX])
{
	char link[32];
	int fd = open(path, O_PATH | O_CLOEXEC); /* asks nothing of a mount's root */

	if (fd < 0)
		return path_failure("find", path);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	ssize_t bytes = readlink(link, resolved, PATH_MAX - 1);
	close(fd);
	if (bytes < 0)
		return realpath(path, resolved) ? 0 : path_failure("find", path);
	resolved[bytes] = '\0';
	return 0;
}

int path_resolve_partly(const char *path, char resolved[PATH_MAX])
{
	char absolute[PATH_MAX], head[PATH_MAX], found[PATH_MAX];
	int error = path_absolute(path, absolute);

	if (error)
		return error;
	for (size_t end = strlen(absolute); end > 1 && absolute[end - 1] == '/'; end--)
		absolute[end - 1] = '\0';
	memcpy(head, absolute, sizeof(head));
	found[0] = '\0';
	while (head[0] != '\0' && path_resolve(head, found) != 0)
		*strrchr(head, '/') = '\0';
	return path_format(resolved, "%s%s", found, absolute + strlen(head));
}

bool path_is_within(const char *path, const char *folder)
{
	size_t bytes = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

	return strncmp(path, folder, bytes) == 0 && (path[bytes] == '\0' || path[bytes] == '/');
}

static int sync_parent(const char *path)
{
	char copy[PATH_MAX];

	snprintf(copy, sizeof(copy), "%s", path);
	const char *parent = dirname(copy);
	int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return errno == EACCES ? 0 : path_failure("open", parent);
	/* Some shared file systems cannot sync a directory, and need not. */
	int error = fsync(fd) == 0 || errno == EINVAL ? 0 : path_failure("sync", parent);
	close(fd);
	return error;
}

static int make_one_folder(const char *path, mode_t mode)
{
	struct stat existing;

	if (mkdir(path, mode) == 0)
		return sync_parent(path);
	int cause = errno;
	if (stat(path, &existing) == 0) {
		if (S_ISDIR(existing.st_mode))
			return 0;
		cause = ENOTDIR;
	}
	errno = cause;
	return path_failure("make the folder", path);
}

int folder_make(const char *path, mode_t mode)
{
	char partial[PATH_MAX];
	int error = path_absolute(path, partial);

	for (char *slash = partial; !error && (slash = strchr(slash + 1, '/'));) {
		if (slash[strspn(slash, "/")] == '\0')
			break;
		*slash = '\0';
		error = make_one_folder(partial, 0777);
		*slash = '/';
	}
	return error ? error : make_one_folder(partial, mode);
}

DIR *folder_open(const char *parent, const char *name)
{
	char path[PATH_MAX];

	return path_format(path, "%s/%s", parent, name) ? NULL : opendir(path);
}

const char *folder_next(DIR *folder, const char *prefix)
{
	if (!folder)
		return NULL;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
			return entry->d_name;
	}
	closedir(folder);
	return NULL;
}

void folder_summarize(const char *path, char text[FOLDER_SUMMARY_MAX])
{
	DIR *folder = opendir(path);
	size_t used = 0, unnamed = 0;

	snprintf(text, FOLDER_SUMMARY_MAX, "%s",
		 !folder && errno == EACCES ? "whatever is there (it cannot be listed)" : "");
	for (const char *name; (name = folder_next(folder, ""));) {
		if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;
		if (used + strlen(name) + sizeof(", ''") + COUNT_TEXT_MAX > FOLDER_SUMMARY_MAX)
			unnamed++;
		else
			used += (size_t)sprintf(text + used, "%s'%s'", used ? ", " : "", name);
	}
	if (unnamed > 0)
		sprintf(text + used, " and %zu more", unnamed);
}

ssize_t file_read(const char *path, char *text, size_t capacity)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return path_failure("read", path);
	ssize_t bytes = (ssize_t)fread(text, 1, capacity, file);
	if (ferror(file))
		bytes = path_failure("read", path);
	else if ((size_t)bytes == capacity)
		bytes = failure(-EFBIG, "%s is longer than %zu bytes", path, capacity - 1);
	else
		text[bytes] = '\0';
	fclose(file);
	return bytes;
}

int file_draft(const char *path, const char *text, mode_t mode, char draft[PATH_MAX])
{
	int error = path_format(draft, "%s" FILE_DRAFT_INFIX "XXXXXX", path);

	if (error)
		return error;
	int fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return path_failure("write", path);
	if (fchmod(fd, mode) != 0 || dprintf(fd, "%s", text) < 0 || fsync(fd) != 0) {
		error = path_failure("write", path);
		unlink(draft);
	}
	close(fd);
	return error;
}

/* NFS has no flags for a rename, and a few file systems have no hard links either. */
static bool rename_unless_taken(const char *draft, const char *path)
{
	if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
		return true;
	if (errno == EEXIST)
		return false;
	if (link(draft, path) != 0)
		return errno != EEXIST && rename(draft, path) == 0;
	unlink(draft);
	return true;
}

int file_publish(const char *draft, const char *path, bool replaces)
{
	bool is_named = replaces ? rename(draft, path) == 0 : rename_unless_taken(draft, path);

	return is_named ? sync_parent(path) : path_failure("write", path);
}

int file_replace(const char *path, const char *text, mode_t mode)
{
	char draft[PATH_MAX];
	int error = file_draft(path, text, mode, draft);

	if (error)
		return error;
	error = file_publish(draft, path, true);
	if (error)
		unlink(draft);
	return error;
}
