/* Objects whose files cannot be used. Functions wait, and return 0 or a negative errno. */
#pragma once

#include "server/objects/object.h"

/* object_open() for a locked object, which also fails if something else has the place of its file.
 * Gives the file's size. */
MUST_CHECK int mend_open(struct object *object, uint64_t *file_size);

/* Whether an error may lie with one file, and not with the daemon's resources or the whole disk. */
bool mend_can_help(int error);

/* Makes an object usable, and cuts it to the length unless it has reached the epoch. If giving the
 * daemon access is not enough, its file is set aside, and is then missing. The length is also how
 * much the object may hold. A failure is logged, and left for the next check to find. */
void mend_object(uint64_t inode, uint64_t epoch, uint64_t length);

/* Gives a locked object this length, with every byte lost. It must have no checksums. */
void mend_lose_all(struct object *object, uint64_t length);

/* Moves what is at a path in the target's folder to set-aside/, under the inode's number. */
MUST_CHECK int mend_set_aside(const char *path, uint64_t inode);
