/* What the mount needs to make a file without a request: the directory's lease on writes, and an
 * inode number that its home has reserved. Any thread. */
#pragma once

#include "fuse/mount.h"

/* Gives a number for a file in a directory or a part, after asking for what is missing. Unless it
 * returns false, the file must be among the held ones before reservations_end_file(). */
bool reservations_begin_file(uint64_t part, uint64_t *number);
void reservations_end_file(uint64_t part);
