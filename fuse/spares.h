/* Handles that no descriptor uses. One spares the next open for reading its request, and keeps a
 * removed file for a kernel that still refers to it. Safe on any thread. */
#pragma once

#include "fuse/nodes.h"

/* All of a small file. They hold while it is unchanged since they were asked for. */
struct contents {
	struct asked asked;
	size_t bytes;
	uint8_t data[];
};

struct spare_file {
	struct weft_file *file;
	struct contents *contents; /* from malloc(), or NULL */
	bool is_ahead;             /* it was fetched before anyone asked for it */
};

/* Its file may be NULL. */
void spare_file_close(struct spare_file spare);

/* Takes a handle for reading over, and keeps it while the file's names are leased: its removal will
 * then be heard of. Returns false if it does not want it. */
bool spares_keep(struct spare_file spare);

/* Returns the file's spare handle, or one whose file is NULL. */
struct spare_file spares_take(uint64_t number);
bool spares_have(uint64_t number);

/* Opens one if there is none, and keeps it until spares_close(). Waits. */
void spares_ensure(uint64_t number);

void spares_close(uint64_t number);

/* Of the files whose home is this target; with TARGETS_MAX, of all. */
void spares_close_all(uint32_t target);
