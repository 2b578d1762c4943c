/* Handles that no descriptor uses. One spares the next open for reading its request, and keeps a
 * removed file for a kernel that still refers to it. Safe on any thread. */
#pragma once

#include "fuse/mount.h"

/* Takes a handle for reading over, and keeps it while the file's names are leased: its removal will
 * then be heard of. Returns false if it does not want it. */
bool spares_keep(struct weft_file *file);

/* Returns the file's spare handle, or NULL. */
struct weft_file *spares_take(uint64_t number);

/* Opens one if there is none, and keeps it until spares_close(). Waits. */
void spares_ensure(uint64_t number);

void spares_close(uint64_t number);

/* Of the files whose home is this target; with TARGETS_MAX, of all. */
void spares_close_all(uint32_t target);
