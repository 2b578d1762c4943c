/* What is stored beside an inode: a symbolic link's destination, extended attributes, and shared
 * counters. */
#pragma once

#include "server/net/call.h"

enum value_kind {
	VALUE_SYMLINK = 1,
	VALUE_XATTR = 2,
	VALUE_COUNTER = 3,
};

/* These return whether the attribute exists. The first adds its value to an encoder's output. */
bool inode_values_get_xattr(uint64_t inode, const char *name, struct codec *output);
bool inode_values_has_xattr(uint64_t inode, const char *name);

/* These add to the batch. */
void inode_values_change_xattr(uint64_t inode, const struct xattr_step *xattr);
void inode_values_put_symlink(uint64_t inode, struct blob destination);
void inode_values_delete(const struct inode *inode);

handler handle_read_symlink;
handler handle_get_xattr;
handler handle_list_xattrs;
handler handle_count;
