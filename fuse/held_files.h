/* New files that the mount makes without a request, under their directory's lease on writes. Name,
 * bytes and attributes then go to the home in one. Until then the handle has no file, and the
 * kernel keeps neither name nor attributes. Any thread. */
#pragma once

#include "fuse/handles.h"

/* Makes the handle's file and gives its inode, or returns false if the home has to. */
bool held_files_make(uint64_t directory, const struct make_request *make, struct handle *handle,
		     struct inode *inode);

/* The rest return 1 if they have served the request; 0 if there is no such file, or it has now been
 * delivered; or a negative errno. */

MUST_CHECK int held_files_look_up(uint64_t directory, const char *name, struct inode *inode);
MUST_CHECK int held_files_get(uint64_t number, struct inode *inode);
MUST_CHECK int held_files_set(uint64_t number, const struct set_inode_request *set,
			      struct inode *inode);
MUST_CHECK int held_files_write(uint64_t number, struct blob data, uint64_t offset,
				const struct fuse_file_info *info);
