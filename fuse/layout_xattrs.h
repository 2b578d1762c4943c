/* Layouts as the extended attributes user.weft.*. They are not listed, so that tools which copy all
 * attributes do not try to. */
#pragma once

#include "layout/inode.h"

bool layout_xattr_is_one(const char *name);

/* Stores the value as text and returns its length, or -ENODATA. */
MUST_CHECK int layout_xattr_get(uint64_t number, const char *name,
				char value[XATTR_VALUE_BYTES_MAX]);

MUST_CHECK int layout_xattr_set(uint64_t number, const char *name, struct blob value,
				struct inode *inode);
