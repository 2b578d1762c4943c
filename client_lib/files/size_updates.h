/* Size updates: telling a file's home the size and time that this client's writes have given it.
 * <weft_internal.h> has more. */
#pragma once

#include "client_lib/inodes/open_inode.h"

/* Tells the home what has been written, and changes the inode, in one request. */
MUST_CHECK int size_updates_send_and_set(struct open_inode *file, struct set_inode_request set,
					 struct node_reply *reply);

/* Tells the home what has been written. fields may have `durable` or `append_owner` set. */
MUST_CHECK int size_updates_send(struct open_inode *file, struct size_update fields);
