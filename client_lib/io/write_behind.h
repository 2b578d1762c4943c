/* Write-behind, for the mount: a write is copied and acknowledged, and sent afterwards. One that
 * then fails is noted on the file, for its handles' next write, flush or fsync. */
#pragma once

#include "layout/base.h"

struct open_inode;

/* Takes a write. Waits if too much is under way. */
MUST_CHECK int write_behind_add(struct open_inode *file, const void *data, size_t bytes,
				uint64_t offset);

/* Sends what is not worth holding back. Call it after each write has been answered. */
void write_behind_push(struct open_inode *file);

/* Waits until all that was taken has been delivered or has failed. An error means that the wait
 * itself failed. */
MUST_CHECK int write_behind_drain(struct open_inode *file);

/* For the upkeep thread: sends what has lingered, without waiting. Returns whether nothing is left.
 */
bool write_behind_tend(struct open_inode *file);
