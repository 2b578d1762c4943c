/* Checks objects block by block. The cost follows what is stored, not the objects' lengths. */
#pragma once

#include "server/check/page.h"
#include "server/objects/object.h"

/* Goes through up to FINDINGS_MAX object records from the page's cursor, and moves that on. Stores
 * their inodes, or those of the suspects among them, and returns how many. */
size_t objects_list(struct page *page, bool suspects_only, uint64_t inodes[FINDINGS_MAX]);

/* These wait, and return 0 or a negative errno. */
MUST_CHECK int scrub_scan(struct page *page);

/* Gives the file of a locked, opened object its length again, and records the bad blocks among
 * bytes [start, end) as lost. They still read as errors, and keep their data and checksums. */
MUST_CHECK int scrub_accept(struct object *object, uint64_t start, uint64_t end);
