/* The kernel's pages of files. A recall leaves them alone, as dropping them waits for reads and
 * writes. It takes the attributes, and the kernel asks for those before it reads. Any thread. */
#pragma once

#include "fuse/nodes.h"

/* After nodes_get(): unless the pages are current, has the kernel drop them, and with a handle
 * learn of growth. An open passes none, and has counted its own. */
void pages_catch_up(const struct inode *inode, struct weft_file *file);

/* In place of that for a file that the mount has held back, and whose pages are all its own. Never
 * waits. */
void pages_note_delivered(const struct inode *inode);

/* pages_catch_up() for the attributes that the kernel wants before a read, which this may alter. */
void pages_catch_up_for_read(struct inode *inode, struct weft_file *file, double *seconds);

/* Whether the file is open, or a read of it may well find its pages. */
bool pages_may_be_current(uint64_t number);

/* Says that the kernel is being given these attributes. */
void pages_note_shown(const struct inode *inode);

/* After a write that has bypassed them. */
void pages_note_direct_write(uint64_t number, uint64_t offset, uint64_t bytes);

/* Has the kernel write what shared maps may have changed in a file. */
void pages_write_back_maps(uint64_t number);
