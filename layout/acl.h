/* POSIX access control lists, in the form of Linux's extended attributes. Pure.
 *
 * The rights of the owner, of the mask and of the others are the inode's mode, whatever a stored
 * access ACL says of them. So a chmod changes one record, and the two cannot disagree. */
#pragma once

#include "layout/inode.h"

#define ACL_BYTES_MAX (4 * KIB) /* the kernel reads one from a mount into a single page */

/* Whether a value has no entries. Setting such a value removes the ACL. */
bool acl_is_empty(struct blob value);

/* Vets a value from outside. Returns 0, -E2BIG or -EINVAL. The rest take only what has passed. */
MUST_CHECK int acl_check(struct blob value);

/* Whether it says more than a mode can. */
bool acl_is_extended(struct blob acl);

/* The nine bits of the mode that goes with it. */
uint32_t acl_mode(struct blob acl);

/* Likewise, but for a file that does without the ACL: the group gets its own rights, not the
 * mask's. */
uint32_t acl_mode_without(struct blob acl);

/* Does to an ACL what a chmod does. */
void acl_take_mode(void *acl, size_t bytes, uint32_t mode);
