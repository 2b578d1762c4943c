/* What a store is to stage out. Each rule is a file in STORE/stage-out, and lasts until it is
 * cancelled. Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "common/store/store.h"

#define RULES_MAX 64

struct rule {
	char source[PATH_MAX];      /* within the store */
	char destination[PATH_MAX]; /* resolved */
	bool deletes;
};

struct rules {
	size_t count;
	struct rule each[RULES_MAX];
};

MUST_CHECK int rules_read(const struct store *store, struct rules *rules);

/* Replaces a rule that has the same two paths. */
MUST_CHECK int rules_add(const struct store *store, const struct rule *rule);
MUST_CHECK int rules_remove_all(const struct store *store);

/* A mark that all was out when the store went down, which holds until it is next staged. */
void rules_mark_finished(const struct store *store, bool is_finished);
bool rules_are_finished(const struct store *store);
