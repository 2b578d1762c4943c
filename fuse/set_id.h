/* Clearing the set-user-id and set-group-id bits of a file that an unprivileged caller changes. The
 * kernel does a part of that, but not for writes that bypass its cache, and never for a file that
 * its group cannot execute. A file without the bits costs no request and no system call. */
#pragma once

#include "fuse/mount.h"

/* Adds the mode to a change of attributes, if that is to clear any of the bits. */
MUST_CHECK int set_id_clear_with(fuse_req_t request, uint64_t number,
				 struct set_inode_request *set);

/* Call it before the caller changes a file's contents. */
MUST_CHECK int set_id_clear(fuse_req_t request, struct open_inode *file);

/* Says in a request that sets an access ACL whether the caller loses the set-group-id bit by it. */
MUST_CHECK int set_id_clear_with_acl(fuse_req_t request, uint64_t number,
				     struct xattr_request *xattr);
