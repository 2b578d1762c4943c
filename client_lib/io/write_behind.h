/* Write-behind, for the mount: a write is copied and acknowledged, and sent afterwards. One that
 * then fails is noted on the file, for its handles' next write, flush or fsync. */
#pragma once

#include "layout/base.h"

struct open_inode;

/* Waits until all that was taken has been delivered or has failed. An error means that the wait
 * itself failed. */
MUST_CHECK int write_behind_drain(struct open_inode *file);

/* For the upkeep thread: sends what has lingered, without waiting. Returns whether nothing is left.
 */
bool write_behind_tend(struct open_inode *file);
