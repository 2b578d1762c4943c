/* Handing the kernel's requests to libfuse, which need not know all their kinds. */
#pragma once

#include "fuse/mount.h"

/* Serves a request that fuse_session_receive_buf() has read, once nothing that is held back is in
 * its way. Safe on any thread. */
void dispatch_request(struct fuse_buf *buffer);

/* Answers the GETATTR that this thread is serving, in the form that the kernel asked for. */
void dispatch_reply_attributes(fuse_req_t request, const struct stat *attributes,
			       const struct inode *inode, double seconds);
