/* mount.weft's -o options. */
#pragma once

#include "layout/base.h"

struct mount_options {
	uint32_t timeout_ms; /* 0 for the library's default */
	uint64_t cache_us;
	bool read_only;
	bool allow_other;
	bool no_exec;
};

/* Reads a list with commas, which may be NULL. Returns 0, or -EINVAL with a failure(). */
MUST_CHECK int options_parse(const char *list, struct mount_options *options);
