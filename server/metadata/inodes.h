/* The inodes that have their home on this target. */
#pragma once

#include "server/net/call.h"

/* Returns 0 or -ESTALE. Sees what the open batch has put. */
MUST_CHECK int inode_get(uint64_t number, struct inode *inode);

/* Likewise, or STATUS_LATER and whom to blame while a change holds it. */
MUST_CHECK int inode_get_unheld(uint64_t number, struct inode *inode, uint32_t *blocked_on);

/* Likewise, from whichever target has it. May wait. */
MUST_CHECK int inode_get_anywhere(uint64_t number, struct inode *inode, uint32_t *blocked_on);

/* These add to the batch. */
void inode_put(const struct inode *inode);
void inode_delete(uint64_t number);

/* Spares the next inode_get() of a new number a search of the database. */
void inode_note_unused(uint64_t number);

bool inode_is_here(uint64_t number);

/* Decodes the value of a record in TABLE_INODES. */
void codec_inode_record(struct codec *codec, void *record);
