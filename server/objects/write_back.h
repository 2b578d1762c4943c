/* Giving the disk a long write while it is still arriving, so that a sync has little left to do.
 * None of these waits, and no promise depends on them. */
#pragma once

#include "server/objects/object.h"

/* Says that bytes [start, end) of an open object have been written. */
void write_back_note_write(struct object *object, uint64_t start, uint64_t end);

/* Says that a client syncs the object, or else that it is sealed or dropped without. */
void write_back_note_end(struct object *object, bool is_synced);
