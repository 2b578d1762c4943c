/* From paths to inodes. */
#pragma once

#include "client_lib/client.h"

/* Where a path leads. */
struct place {
	uint64_t directory;
	char name[NAME_BYTES_MAX + 1]; /* empty if the path ends in the root, "." or ".." */
	struct referent referent;      /* with an inode of 0 if the name is not there */
	bool must_be_directory;        /* the path ends in a slash */
};

enum path_end {
	PATH_FOLLOW,   /* look the last name up, and follow it if it is a symbolic link */
	PATH_NOFOLLOW, /* look it up */
	PATH_PARENT,   /* stop at its directory, and leave the referent empty */
};

MUST_CHECK int path_walk(struct weft *client, const char *path, enum path_end end,
			 struct place *place);
