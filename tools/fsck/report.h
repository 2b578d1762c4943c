/* The outcome of a run, for people or as JSON. */
#pragma once

#include "tools/fsck/problems.h"

struct report {
	const char *store_path;
	struct array *problems; /* of struct problem, without their nodes and entries */
	bool changed;           /* the store did not hold still for any one pass */
	bool scrubbed;
	uint64_t inodes;
	uint64_t object_bytes;
};

/* The bits of the exit status that the problems give. */
int report_status(const struct report *report);

/* `failure` says why the run did not reach its end, or is NULL. Only with NULL does
 * report_print() end with a summary. */
void report_print(const struct report *report, const char *failure);
void report_print_json(const struct report *report, const char *failure);
