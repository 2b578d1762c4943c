/* A change of one name by this mount, and what the caches learn from it. Any thread. */
#pragma once

#include "fuse/nodes.h"

struct name_change {
	uint64_t directory;
	const char *name;
	struct asked asked;
	struct node_reply reply; /* for the caller to fill in */
};

struct name_change name_change_begin(uint64_t directory, const char *name);

/* The three ways to end it. The second returns for how many seconds the kernel may keep the inode.
 */
void name_change_fail(const struct name_change *change, int error);
double name_change_note_made(const struct name_change *change);
void name_change_note_removed(const struct name_change *change);

/* Before the end of one that has made and opened a file. */
void name_change_take_write_lease(const struct name_change *change, struct weft_file *file);

/* Says that an inode has lost a name. */
void name_change_note_victim(uint64_t number);
