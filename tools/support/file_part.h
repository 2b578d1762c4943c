/* The share of a file that one thread or host copies at a time. */
#pragma once

#include <weft.h>

/* The bytes of a region that are left when skip_bytes are passed over at the end of each strip. */
struct file_part {
	struct weft_region region;
	uint64_t strip_bytes, skip_bytes;
};
