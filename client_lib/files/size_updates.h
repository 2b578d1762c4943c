/* Size updates: telling a file's home the size and time that this client's writes have given it. */
#pragma once

#include "client_lib/inodes/open_inode.h"

/* Delivers what is buffered, and tells the home what has been written, if anything has. */
MUST_CHECK int size_updates_publish(struct open_inode *file);

/* Tells the home what has been written, and changes the inode, in one request. */
MUST_CHECK int size_updates_send_and_set(struct open_inode *file, struct set_inode_request set,
					 struct node_reply *reply);

/* Tells the home what has been written. fields may have `durable` or `append_owner` set. */
MUST_CHECK int size_updates_send(struct open_inode *file, struct size_update fields);
