/* What unfinished changes hold on this target: the entries and inodes that their steps name, and
 * for a step on a directory's parts all of those. A request that meets a hold lets go of its own,
 * ends with STATUS_LATER, and is run again. */
#pragma once

#include "layout/wire/steps.h"
#include "server/loop/fiber.h"

struct hold {
	const struct plan *plan;
	uint32_t waits_for; /* the target that can end it */
	bool in_doubt;      /* found at a start, so steps that a client knows of may be undone */
	struct hold *prev, *next;
};

extern struct condition hold_released;

void hold_take(struct hold *hold);
void hold_release(struct hold *hold);

/* These return 0, or STATUS_LATER and whom to blame. */
MUST_CHECK int hold_check_inode(uint64_t inode, uint32_t *blocked_on);

/* A NULL name stands for any entry of the directory. */
MUST_CHECK int hold_check_entry(uint64_t directory, const char *name, uint32_t *blocked_on);

/* For a listing, which passes over the changes under way, but not over those in doubt. */
MUST_CHECK int hold_check_listing(uint64_t directory, uint32_t *blocked_on);
