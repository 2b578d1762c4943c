/* Writes that bypass the page cache of a file that may be mapped. While one is under way, a map can
 * fetch the old page and dirty other bytes of it. That page must not undo the write. Any thread. */
#pragma once

#include "fuse/mount.h"

struct direct_write {
	uint64_t number;
	uint64_t offset;
	struct blob data;
	struct direct_write *prev, *next;
};

/* End it once the kernel has dropped the pages that it touches. */
MUST_CHECK int direct_writes_begin(struct direct_write *write);
void direct_writes_end(struct direct_write *write);

/* Returns how many bytes it has written, or a negative errno. */
typedef int64_t page_writer(struct weft_file *file, const char *data, size_t bytes, uint64_t offset,
			    int flags);

/* Has pages of a map stored, with the bytes of the direct writes under way. */
MUST_CHECK int64_t direct_writes_store_pages(struct weft_file *file, struct blob pages,
					     uint64_t offset, page_writer *store);
