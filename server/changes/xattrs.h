/* Changing extended attributes, and what ACLs add to that. handlers.h has the request. */
#pragma once

#include "server/changes/plan.h"

/* Reads the default ACL that a new inode inherits from its directory into an encoder, and gives the
 * inode the mode and the flags that follow from it. The umask does not count then, so the bits that
 * it took are given back. Returns an empty blob if there is nothing to inherit. */
struct blob xattrs_inherit(struct inode *inode, const struct inode *directory, uint32_t masked_bits,
			   struct codec *output);

/* Adds the steps that store the ACLs which the inode has inherited. */
void xattrs_plan_inherited(struct plan *plan, const struct inode *inode, struct blob acl);
