/* Byte-range locks that exclude other ranks, other programs and this rank's other threads. */
#pragma once

#include "engine/file.h"

/* Waits for the range: shared to read, exclusive to write. A thread holds one at a time. */
int lock_range(struct file *file, enum direction direction, struct weft_region range);

/* Returns error, which is that of the work done under the lock, or else its own. */
int unlock_range(struct file *file, struct weft_region range, int error);
