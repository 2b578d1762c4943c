/* How far a copy has come. Any thread may add to the counts; one thread prints. */
#pragma once

#include "layout/base.h"

#include <stdatomic.h>

struct progress {
	bool is_shown; /* while the copy runs */
	uint64_t began_us, shown_us;
	atomic_uint_fast64_t files_found, files_copied, files_skipped, failures;
	atomic_uint_fast64_t bytes_found;  /* the sizes of the files found so far */
	atomic_uint_fast64_t bytes_passed; /* of those: copied, skipped, or holes */
	atomic_uint_fast64_t bytes_copied;
};

/* Updates the line on standard error; if that is no terminal, adds one now and then. */
void progress_show(struct progress *progress);

/* Makes room for a message. Safe on any thread. */
void progress_clear(const struct progress *progress);

void progress_print_summary(const struct progress *progress);
