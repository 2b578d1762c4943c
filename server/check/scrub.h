/* Checks objects block by block. The cost follows what is stored, not the objects' lengths. */
#pragma once

#include "server/check/page.h"
#include "server/objects/object.h"

/* These wait, and return 0 or a negative errno. */
MUST_CHECK int scrub_scan(struct page *page);

/* Gives the file of a locked, opened object its length again, and records the bad blocks among
 * bytes [start, end) as lost. They still read as errors, and keep their data and checksums.
 * The bytes must lie in one chunk of checksums, as those of a finding do. */
MUST_CHECK int scrub_accept(struct object *object, uint64_t start, uint64_t end);
