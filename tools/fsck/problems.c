/* The table of problems, and lists of them. */
#include "tools/fsck/problems.h"

#include "layout/parts.h"

#include <sodium.h>

#define CORRECT "correct it"
#define REMOVE_ENTRY "remove the entry"
#define RECORD_LOSS "record the loss; the bytes read as errors until they are overwritten"

const struct problem_type problem_types[] = {
	[PROBLEM_UNFINISHED_CHANGE] = {"unfinished_change",
				       "it is held for a change that no target decides",
				       "give the change up", DRASTIC},
	[PROBLEM_BLOCKED_CHANGE] = {"blocked_change", "a change to it is decided, but held up",
				    "mend the objects that hold it up, and finish it", DRASTIC},
	[PROBLEM_REPLACED_TARGET] = {"replaced_target", "it replaces a lost target",
				     "mark what the old one held as lost", DRASTIC},
	[PROBLEM_WRONG_COUNTER] = {"wrong_counter", "it would give out inode numbers in use",
				   "skip them", ROUTINE},
	[PROBLEM_WRONG_TOTALS] = {"wrong_totals", "its totals of inodes and bytes are wrong",
				  "correct them", ROUTINE},
	[PROBLEM_MISSING_INODE] = {"missing_inode",
				   "its inode is lost, but some of its contents are left",
				   "make a new inode, with access for you alone", DRASTIC},
	[PROBLEM_MISSING_PART] = {"missing_part", "a part of the directory is lost",
				  "make a new part, with the entries that are left", DRASTIC},
	[PROBLEM_STRAY_PART] = {"stray_part", "a part is left of no directory that has spread",
				"remove the part", ROUTINE},
	[PROBLEM_WRONG_PART_COUNT] = {"wrong_part_count", "its count of parts is wrong", CORRECT,
				      ROUTINE},
	[PROBLEM_WRONG_COPIES] = {"wrong_copies",
				  "a part disagrees with it on what new files inherit",
				  "correct the part", ROUTINE},
	[PROBLEM_MISPLACED_ENTRY] = {"misplaced_entry",
				     "the entry is not where its name is looked up",
				     "move it there", ROUTINE},
	[PROBLEM_DUPLICATE_NAME] = {"duplicate_name", "a misplaced entry has the name of another",
				    REMOVE_ENTRY, DRASTIC},
	[PROBLEM_DANGLING_ENTRY] = {"dangling_entry", "its inode and its contents are lost",
				    REMOVE_ENTRY, DRASTIC},
	[PROBLEM_STRAY_ENTRY] = {"stray_entry", "the entry is in something that is no directory",
				 REMOVE_ENTRY, DRASTIC},
	[PROBLEM_WRONG_TYPE] = {"wrong_type", "the entry has another type than its inode", CORRECT,
				ROUTINE},
	[PROBLEM_EXTRA_NAME] = {"extra_name", "the directory has another name", REMOVE_ENTRY,
				DRASTIC},
	[PROBLEM_CYCLE] = {"cycle", "the directory lies beneath itself", REMOVE_ENTRY, DRASTIC},
	[PROBLEM_UNATTACHED_INODE] = {"unattached_inode", "no path leads to it",
				      "name it in /lost+found", ROUTINE},
	[PROBLEM_WRONG_PARENT] = {"wrong_parent", "its parent is wrong", CORRECT, ROUTINE},
	[PROBLEM_WRONG_LINKS] = {"wrong_links", "its link count is wrong", CORRECT, ROUTINE},
	[PROBLEM_WRONG_ENTRY_COUNT] = {"wrong_entry_count", "its count of entries is wrong",
				       CORRECT, ROUTINE},
	[PROBLEM_WRONG_XATTR_COUNT] = {"wrong_xattr_count",
				       "its count of extended attributes is wrong", CORRECT,
				       ROUTINE},
	[PROBLEM_WRONG_ACL_FLAGS] = {"wrong_acl_flags", "its flags are wrong about its ACLs",
				     CORRECT, ROUTINE},
	[PROBLEM_EMPTY_SYMLINK] = {"empty_symlink", "the symbolic link has lost its destination",
				   "remove it", DRASTIC},
	[PROBLEM_ORPHANED_XATTRS] = {"orphaned_xattrs", "only extended attributes are left of it",
				     "give them to an empty file", ROUTINE},
	[PROBLEM_WRONG_SIZE] = {"wrong_size", "its size does not cover its contents", CORRECT,
				ROUTINE},
	[PROBLEM_WRONG_BOUND] = {"wrong_bound", "it has more objects than its inode says", CORRECT,
				 ROUTINE},
	[PROBLEM_WRONG_EPOCH] = {"wrong_epoch", "its inode has missed a truncation", CORRECT,
				 ROUTINE},
	[PROBLEM_ORPHANED_OBJECT] = {"orphaned_object", "it has objects, but no inode and no name",
				     "make a file of their data, if any, in /lost+found", ROUTINE},
	[PROBLEM_UNKNOWN_LAYOUT] = {"unknown_layout", "nothing says in which order its strips go",
				    "guess, from the store's default layout", DRASTIC},
	[PROBLEM_MISPLACED_OBJECT] = {"misplaced_object", "an object has no place in its layout",
				      "move its data to the target's set-aside folder", DRASTIC},
	[PROBLEM_UNRECORDED_OBJECT] = {"unrecorded_object", "an object's file has no record",
				       "take the file as it is", DRASTIC},
	[PROBLEM_UNREADABLE_OBJECT] =
		{"unreadable_object", "an object's file cannot be opened",
		 "restore access, or else move it to the target's set-aside folder", DRASTIC},
	[PROBLEM_MISSING_OBJECT] = {"missing_object", "an object's file is missing", RECORD_LOSS,
				    DRASTIC},
	[PROBLEM_SHORT_OBJECT] = {"short_object", "an object's file is too short", RECORD_LOSS,
				  DRASTIC},
	[PROBLEM_BAD_BLOCKS] = {"bad_blocks", "blocks are damaged", RECORD_LOSS, DRASTIC},
	[PROBLEM_LOST_DATA] = {"lost_data", "data is lost"},
};

struct problem *problem_add(struct model *model, enum problem_kind kind, const struct node *node)
{
	uint64_t number = node ? node->inode.number : 0;

	return array_add(model->problems,
			 &(struct problem){kind,
					   inode_is_part(number) ? inode_home(number) : NO_TARGET,
					   part_directory(number), .node = node});
}

uint64_t problem_compare(struct model *model, enum problem_kind kind, struct node *node,
			 uint64_t found, uint64_t expected)
{
	bool follows_from_repair = kind == PROBLEM_WRONG_LINKS ||
				   kind == PROBLEM_WRONG_ENTRY_COUNT ||
				   kind == PROBLEM_WRONG_PARENT;

	node->dirty |= found != expected;
	if (found != expected && !node->rebuilt && !(node->recounted && follows_from_repair)) {
		struct problem *problem = problem_add(model, kind, node);

		problem->found = found;
		problem->expected = expected;
	}
	return expected;
}

void problems_name(struct array *problems)
{
	struct problem *problem;

	ARRAY_FOREACH(problems, problem)
		if (problem->node && !problem->path)
			problem->path = problem->entry ? entry_path(problem->entry)
						       : node_path(problem->node);
}

uint64_t problem_fingerprint(const struct problem *problem)
{
	static const uint8_t key[crypto_shorthash_KEYBYTES];
	const struct node *node = problem->node;
	struct timestamp changed =
		node && !node->rebuilt ? node->inode.changed : (struct timestamp){0};
	uint64_t fingerprint,
		fields[] = {problem->kind,      problem->target,   problem->inode,
			    problem->found,     problem->expected, (uint64_t)changed.seconds,
			    changed.nanoseconds};

	crypto_shorthash((uint8_t *)&fingerprint, (const uint8_t *)fields, sizeof(fields), key);
	return fingerprint;
}

static void problem_fini(void *item)
{
	struct problem *problem = item;

	array_free(problem->ranges);
	free(problem->path);
}

struct array *problems_new(void)
{
	struct array *problems = array_new(sizeof(struct problem));

	problems->fini = problem_fini;
	return problems;
}
