/* Removing what is known by name from a folder, and nothing else. No symbolic link is followed, and
 * no mount point entered. */
#pragma once

#include "layout/base.h"

enum sweep_kind {
	SWEEP_FILE,   /* anything but a folder, and the drafts of such a file */
	SWEEP_FOLDER, /* what the rules inside know, and then the folder if it is empty */
	SWEEP_TREE,   /* anything, with all that it holds */
};

/* A list of these ends with a zeroed one. The first rule that fits a name counts. */
struct sweep_rule {
	const char *pattern; /* for fnmatch(), with FNM_EXTMATCH */
	enum sweep_kind kind;
	const struct sweep_rule *inside;
};

/* The folder itself stays, and may be missing or a link. Others may be sweeping it too. Returns 0
 * or a negative errno with a failure(). */
MUST_CHECK int sweep(const char *folder, const struct sweep_rule *rules);
