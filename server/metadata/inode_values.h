/* What is stored beside an inode: a symbolic link's destination, extended attributes, and shared
 * counters. */
#pragma once

#include "server/net/call.h"

enum extra_kind {
	EXTRA_SYMLINK = 1,
	EXTRA_XATTR = 2,
	EXTRA_COUNTER = 3,
};

/* These add to the batch. */
void extras_put_symlink(uint64_t inode, struct blob destination);
void extras_delete(const struct inode *inode);

handler handle_read_symlink;
handler handle_get_xattr;
handler handle_set_xattr;
handler handle_list_xattrs;
handler handle_count;
