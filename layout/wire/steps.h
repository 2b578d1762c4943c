/* The steps of a change to the namespace. A change takes effect on all its targets or on none. */
#pragma once

#include "layout/inode.h"

#define STEPS_MAX 6

enum step_kind {
	STEP_ENTRY = 1,    /* make, repoint or remove an entry in the directory `inode` */
	STEP_PUT = 2,      /* store a whole inode */
	STEP_LINKS = 3,    /* note that an inode has gained, lost or changed a name */
	STEP_TRUNCATE = 4, /* cut a file's objects, on whichever targets they are */
	STEP_XATTR = 5,    /* store or remove an extended attribute; a STEP_PUT goes with it */
	STEP_PARTS = 6,    /* make, update or remove a directory's parts, each on its target */
};

/* What a directory entry leads to. An inode of 0 stands for no entry. */
struct referent {
	uint64_t inode;
	uint32_t type; /* the S_IFMT bits */
};

struct entry_step {
	char name[NAME_BYTES_MAX + 1];
	struct referent before;
	struct referent after;
};

struct put_step {
	struct inode inode;
	struct blob symlink; /* a new symbolic link's destination */
};

struct links_step {
	int64_t change;      /* -1 removes a directory */
	uint64_t new_parent; /* of a directory that moves, or 0 */
};

#define CUT_NOTHING FILE_BYTES_MAX /* as a size: the objects only take the epoch */

struct truncate_step {
	struct striping striping;
	uint32_t object_bound;
	uint64_t epoch;
	uint64_t size;
};

struct xattr_step {
	char name[NAME_BYTES_MAX + 1];
	bool removes;
	struct blob value;
};

enum parts_action {
	PARTS_MAKE = 1,
	PARTS_UPDATE = 2,
	PARTS_UPDATE_WITH_TIME = 3, /* the directory's time of modification has been set */
	PARTS_REMOVE = 4,
};

#define PARTS_ENTRIES_BYTES_MAX (1536 * KIB)

struct parts_step {
	uint32_t action;
	struct inode directory; /* as the change leaves it */
	struct blob default_acl;
	struct blob entries; /* that move into new parts: each a name and a referent */
};

struct step {
	uint32_t kind;
	uint64_t inode;
	union {
		struct entry_step entry;
		struct put_step put;
		struct links_step links;
		struct truncate_step truncate;
		struct xattr_step xattr;
		struct parts_step parts;
	};
};

struct plan {
	uint64_t id; /* counts up from a random number in each run */
	uint32_t coordinator;
	struct timestamp time;
	uint32_t step_count;
	struct step steps[STEPS_MAX];
};

struct change_request {
	struct plan plan;
	bool durable;
	uint64_t client; /* that asked for it, and whose cache leases stay */
};

void codec_referent(struct codec *codec, struct referent *referent);
void codec_truncate_step(struct codec *codec, struct truncate_step *cut);
void codec_plan(struct codec *codec, struct plan *plan);
void request_change(struct codec *codec, struct change_request **change);
