/* One object's share of a range of a file pattern, found strip by strip. The other objects' bytes
 * are jumped over, not visited. Client and daemon use it, and so agree on the payload. Pure. */
#pragma once

#include "layout/datatype/pattern.h"
#include "layout/striping.h"

struct share {
	struct pattern pattern; /* borrowed; ascends, and lies at no negative offset */
	struct striping striping;
	uint32_t object;
	uint64_t stream_offset; /* how far the search has come */
	uint64_t stream_end;
};

/* What one strip holds of the stream. */
struct slice {
	uint64_t stream_start;
	uint64_t stream_end;
	int64_t shift; /* file offset minus object offset, in this strip */
};

/* Moves on to the object's next strip that the pattern reaches. The slice is empty if the pattern
 * steps over that strip. Returns false when the range is used up. */
bool share_next(struct share *share, struct slice *slice);

/* The bytes in all remaining slices. */
uint64_t share_bytes(struct share share);
