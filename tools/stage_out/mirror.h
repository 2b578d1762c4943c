/* Keeps one rule's destination up with its source, a round at a time. One thread calls these. */
#pragma once

#include "tools/cp/spread.h"
#include "tools/stage_out/rules.h"
#include "tools/support/copier.h"

/* Remembers which version of each file is out. */
struct mirror;

struct round {
	struct weft *client;
	struct spread *spread;
	bool is_thorough; /* trusts nothing that it remembers of the destination */
	bool takes_open_files;
	const atomic_bool *is_cancelled;
	/* Is given the backlog every moment while files are on their way. */
	void (*show)(const struct stage_out_backlog *backlog);

	struct stage_out_backlog left; /* by the mirrors that have had their turn */
	uint64_t scan_us;
};

/* Returns NULL if memory ran out. */
struct mirror *mirror_new(const struct rule *rule);
void mirror_free(struct mirror *mirror);

bool mirror_has_rule(const struct mirror *mirror, const struct rule *rule);

/* Copies what has changed, and adds what is still not out to the round. */
void mirror_update(struct mirror *mirror, struct round *round);

/* Counts a failure, and keeps the text of the first. */
void backlog_add_failure(struct stage_out_backlog *backlog, const char *text);
