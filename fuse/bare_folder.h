/* The folder beneath a mount. Once the mount has gone, for whatever reason, a program that knows
 * nothing of that would write its results there. So the folder is made read-only, and stays so. */
#pragma once

#include "common/base/files.h"
#include "fuse/options.h"

struct bare_folder {
	char hidden[FOLDER_SUMMARY_MAX];
	bool is_protected;
};

/* session_mount(), unless a Weft mount is at path already. Returns 0, or a negative errno with a
 * failure(). */
MUST_CHECK int bare_folder_cover(struct bare_folder *bare, const char *path,
				 const struct mount_options *options);

/* Logs what is hidden, and whether the folder stays writable. */
void bare_folder_report(const struct bare_folder *bare, const char *path, bool also_says_it);
