/* One check of a running store, with or without repairs. */
#pragma once

#include "tools/fsck/report.h"

enum check_mode {
	CHECK_ONLY,
	CHECK_AND_REPAIR_ROUTINE, /* if all problems are routine */
	CHECK_AND_REPAIR,
};

struct check_options {
	enum check_mode mode;
	bool scrub;
	uint32_t timeout_ms; /* for a change to finish */
};

/* Adds to the report. Returns 0, or a negative errno with a failure(). */
MUST_CHECK int check_store(const struct check_options *options, struct report *report);
