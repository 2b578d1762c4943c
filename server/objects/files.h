/* The objects' files: objects/GROUP/INODE, in hexadecimal, with up to 65,536 inode numbers in a
 * group. Functions return 0 or a negative errno. */
#pragma once

#include "server/objects/object.h"

#define GROUP_BITS 16

/* From the target's folder. */
struct object_path {
	char text[64];
};

struct object_path object_group_path(uint64_t inode);
struct object_path object_file_path(uint64_t inode);

/* Makes the folder of all groups, unless it exists. An error comes with a failure(). */
MUST_CHECK int object_files_format(void);

/* Opens a locked object's file, if it is not open, and gives its size. A file that has gone is
 * closed, and has size 0 unless it is to be created. */
MUST_CHECK int object_file_open(struct object *object, bool create, uint64_t *size);

/* Returns what the file takes of the disk, and notes it in the record, as opening does. */
uint64_t object_file_measure(struct object *object);

/* Makes the name of an object's file durable. Waits. */
MUST_CHECK int object_file_sync_name(uint64_t inode);

/* Makes the next reads of a locked object come from the disk, unless it has yet to be written.
 * Waits. */
void object_file_drop_cache(struct object *object);

struct inode_range {
	uint64_t first;
	uint64_t count;
};

/* Removes whichever files these inodes have, durably. The ranges must ascend. Waits. */
MUST_CHECK int object_files_remove(const struct inode_range *ranges, size_t count);
