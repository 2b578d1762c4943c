/* Size updates: telling a file's home the size and time that this client's writes have given it. */
#pragma once

#include "client_lib/inodes/open_inode.h"

/* Delivers what is buffered, and tells the home what has been written, if anything has. */
MUST_CHECK int size_updates_publish(struct open_inode *file);

/* Tells the home what has been written, and changes the inode, in one request. */
MUST_CHECK int size_updates_send_and_set(struct open_inode *file, struct set_inode_request set,
					 struct node_reply *reply);

/* Tells the home what has been written, and ends the owner's turn to append. */
MUST_CHECK int size_updates_end_append(struct open_inode *file, uint64_t owner);

/* Tells the home what has been written, and waits until the inode is on its disk. */
MUST_CHECK int size_updates_send_durable(struct open_inode *file);
