/* Paths and small local files. Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "layout/base.h"

#include <dirent.h>
#include <limits.h>
#include <sys/types.h>

/* Records "cannot ACTION PATH: REASON" for errno, and returns its negative. */
int path_failure(const char *action, const char *path);

/* Fails with -ENAMETOOLONG if the result does not fit. */
MUST_CHECK PRINTF_LIKE(2) int path_format(char path[PATH_MAX], const char *format, ...);

/* Puts the working directory in front of a relative path, which need not exist. */
MUST_CHECK int path_absolute(const char *path, char absolute[PATH_MAX]);

/* Like realpath(), but it works on the mount point of a dead or stuck mount. */
MUST_CHECK int path_resolve(const char *path, char resolved[PATH_MAX]);

/* Resolves as much of a path as exists, and adds the rest. */
MUST_CHECK int path_resolve_partly(const char *path, char resolved[PATH_MAX]);

/* Whether path is folder or lies beneath it. Both are resolved. */
bool path_is_within(const char *path, const char *folder);

/* Like mkdir -p, and durable. Only the last folder gets mode. */
MUST_CHECK int folder_make(const char *path, mode_t mode);

/* Returns NULL if the folder cannot be listed. */
DIR *folder_open(const char *parent, const char *name);

/* Returns the next name that starts with prefix. After the last it closes the folder, and returns
 * NULL. A folder that is NULL has no names. */
const char *folder_next(DIR *folder, const char *prefix);

/* Names what a folder holds, such as "'a', 'b' and 20 more". The text is empty if that is nothing,
 * or the folder is missing. */
#define FOLDER_SUMMARY_MAX 512
void folder_summarize(const char *path, char text[FOLDER_SUMMARY_MAX]);

/* Stores a whole file and a terminator, and returns the file's length; -EFBIG if it is too long. */
MUST_CHECK ssize_t file_read(const char *path, char *text, size_t capacity);

/* A draft is a file that is on the disk, but not yet under its name. Until then it has that name,
 * this, and six more characters. */
#define FILE_DRAFT_INFIX ".draft-"
MUST_CHECK int file_draft(const char *path, const char *text, mode_t mode, char draft[PATH_MAX]);

/* Gives a draft its name, durably. Unless it replaces, a name that is taken gives -EEXIST. */
MUST_CHECK int file_publish(const char *draft, const char *path, bool replaces);

/* Creates or replaces a file in one step, durably. */
MUST_CHECK int file_replace(const char *path, const char *text, mode_t mode);
