/* Opening a small file with its contents, and with the next ones if its directory is being walked.
 * They become spare handles. Any thread. */
#pragma once

#include "fuse/mount.h"

/* For a file that is about to be opened for reading, and has no spare handle. Waits. */
MUST_CHECK int walks_fetch(const struct inode *inode);

/* Says that a file which was fetched ahead has been opened. */
void walks_note_use(void);
