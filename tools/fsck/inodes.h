/* The checks of each inode against its own contents. */
#pragma once

#include "tools/fsck/model.h"

/* Gives an inode to whatever has contents and none, and compares the others with theirs. */
void inodes_check(struct model *model);

/* Gives a node a new inode of this type, with access for the caller alone. */
void inode_rebuild(struct model *model, struct node *node, uint32_t type);
