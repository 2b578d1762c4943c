/* Taking a store down. Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "layout/base.h"

/* Unmounts on every host of the last start, has the daemons seal their data, and ends every
 * process. A host that takes longer than timeout_ms to answer is named and passed over. */
MUST_CHECK int stop_store(const char *store_path, uint32_t timeout_ms);

/* This host's share of that: its mounts, and unless mounts_only its daemons and their ranks.
 * With keeps_answer, mounts that did not flush are left for stop_store() to name. */
MUST_CHECK int stop_this_host(const char *store_path, bool mounts_only, bool keeps_answer);
