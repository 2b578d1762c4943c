/* What --delete removes from a destination. It follows no symbolic link, and enters no other file
 * system. Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "tools/stage_out/known_files.h"

/* Removes what is at path if only one of it and its source is a directory. */
MUST_CHECK int removal_make_way(const char *path, bool wants_directory);

/* Removes from a directory all that its source has not. */
MUST_CHECK int removal_clear_extras(const char *path, const struct known_file *source);
