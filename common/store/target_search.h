/* Looking for a target that is not where the settings put it, since data or id may have changed. */
#pragma once

#include "common/store/store.h"

struct found_target {
	uint32_t target;
	char folder[PATH_MAX];
	bool is_here; /* on this host; if not, its log says that it was last served there */
};

/* Returns whether a formatted target is, or last was, in a folder that other settings lead to. */
bool target_search(const struct store *store, uint32_t target, struct found_target *found);

/* Records and returns the failure that names the setting, and the value that leads there. */
int target_search_explain(const struct store *store, const struct found_target *found);

/* Returns that failure if this host has any such target, and else 0. */
MUST_CHECK int target_search_check_all(const struct store *store);
