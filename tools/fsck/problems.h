/* The kinds of problem that fsck.weft knows. docs/repair.md has the same table. */
#pragma once

#include "tools/fsck/model.h"

#define NO_TARGET UINT32_MAX
#define RANGES_MAX 1000 /* listed for one problem */

enum problem_kind {
	PROBLEM_UNFINISHED_CHANGE,
	PROBLEM_BLOCKED_CHANGE,
	PROBLEM_REPLACED_TARGET,
	PROBLEM_WRONG_COUNTER,
	PROBLEM_WRONG_TOTALS,
	PROBLEM_MISSING_INODE,
	PROBLEM_MISSING_PART,
	PROBLEM_STRAY_PART,
	PROBLEM_WRONG_PART_COUNT,
	PROBLEM_WRONG_COPIES,
	PROBLEM_MISPLACED_ENTRY,
	PROBLEM_DUPLICATE_NAME,
	PROBLEM_DANGLING_ENTRY,
	PROBLEM_STRAY_ENTRY,
	PROBLEM_WRONG_TYPE,
	PROBLEM_EXTRA_NAME,
	PROBLEM_CYCLE,
	PROBLEM_UNATTACHED_INODE,
	PROBLEM_WRONG_PARENT,
	PROBLEM_WRONG_LINKS,
	PROBLEM_WRONG_ENTRY_COUNT,
	PROBLEM_WRONG_XATTR_COUNT,
	PROBLEM_WRONG_ACL_FLAGS,
	PROBLEM_EMPTY_SYMLINK,
	PROBLEM_ORPHANED_XATTRS,
	PROBLEM_WRONG_SIZE,
	PROBLEM_WRONG_BOUND,
	PROBLEM_WRONG_EPOCH,
	PROBLEM_ORPHANED_OBJECT,
	PROBLEM_UNKNOWN_LAYOUT,
	PROBLEM_MISPLACED_OBJECT,
	PROBLEM_UNRECORDED_OBJECT,
	PROBLEM_UNREADABLE_OBJECT,
	PROBLEM_MISSING_OBJECT,
	PROBLEM_SHORT_OBJECT,
	PROBLEM_BAD_BLOCKS,
	PROBLEM_LOST_DATA, /* what remains of the last three after their repair; not a problem */
};

enum gravity {
	ROUTINE, /* -p repairs it: nothing goes, and no one need decide */
	DRASTIC, /* -y does */
};

struct problem_type {
	const char *key; /* in JSON */
	const char *message;
	const char *repair;
	enum gravity gravity;
};

extern const struct problem_type problem_types[];

/* Bytes [start, end) of a file. */
struct range {
	uint64_t start, end;
};

struct problem {
	enum problem_kind kind;
	uint32_t target;
	uint64_t inode;           /* or 0 */
	uint64_t found, expected; /* equal unless a number is wrong */
	struct array *ranges;     /* the first of those that are damaged; or NULL */
	uint64_t bytes;           /* that are damaged, listed or not */
	char *path;               /* set by problems_name(), if there is an inode */
	bool repaired;

	/* Good while the model lasts */
	const struct node *node;
	const struct entry *entry;
};

/* Adds a problem, and returns it for its details. node may be NULL. A part is reported as its
 * directory, on the part's target. */
struct problem *problem_add(struct model *model, enum problem_kind kind, const struct node *node);

/* Puts a field of a node's inode right, and adds a problem if it was not. */
#define PROBLEM_CORRECT(model, kind, node, field, value) \
	((node)->inode.field = problem_compare(model, kind, node, (node)->inode.field, value))
uint64_t problem_compare(struct model *model, enum problem_kind kind, struct node *node,
			 uint64_t found, uint64_t expected);

/* Finds the paths, once the model has no cycles. */
void problems_name(struct array *problems);

/* Equal in two checks if a problem is the same, and its inode did not change in between. */
uint64_t problem_fingerprint(const struct problem *problem);

/* An array of struct problem that owns their ranges and paths. */
struct array *problems_new(void);
