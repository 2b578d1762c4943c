/* File sizes. Writers send them to the inode when they flush. While other writers have a file
 * open, or after one has vanished, the inode is only a lower bound, and the objects are asked. */
#pragma once

#include "server/net/call.h"

/* Marks an inode, which the caller then puts, as one whose objects must be asked. */
void size_unsettle(struct inode *inode);

/* Whether the objects may hold more than the inode and this client, which may be NULL, know of. */
bool size_is_uncertain(const struct inode *inode, const struct session *session);

/* Puts an inode into a reply, marked INODE_UNSETTLED if its size is uncertain, or if it is a
 * directory in which another client may hold new files back. */
void size_present(struct node_reply *reply, const struct inode *inode,
		  const struct session *session);

/* Gets an inode, marked likewise, if it is here and no change holds it. */
bool size_peek(uint64_t number, const struct session *session, struct inode *inode);

/* Updates an inode from a writer's size update, and commits. That may be taken twice. */
void size_take_update(struct inode *inode, const struct size_update *update);

handler handle_get_inode;
handler handle_get_inodes;
handler handle_update_size;
handler handle_widen;
