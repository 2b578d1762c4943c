/* What fsck.weft and the daemons tell each other: findings and repairs. Pure. */
#pragma once

#include "layout/wire/steps.h"

#define FINDINGS_MAX 1024 /* in one reply */
#define REPAIRS_MAX 1024  /* in one request */

/* A target's own account of itself. */
struct inspection {
	uint64_t run;
	uint64_t edits;  /* rises with every change to names, inodes and data */
	bool rebuilding; /* it replaces a lost target, and the losses are not all marked yet */
	uint64_t next_counter;
	uint64_t inodes;
	uint64_t orphans;
	uint64_t object_bytes;
};

/* What a scan goes through, and so what its findings are. */
enum subject {
	SUBJECT_CHANGES = 1,
	SUBJECT_ORPHANS = 2,
	SUBJECT_INODES = 3,
	SUBJECT_ENTRIES = 4,
	SUBJECT_INODE_VALUES = 5,
	SUBJECT_OBJECTS = 6,
	SUBJECT_UNKNOWN_FILES = 7, /* object files that hold data and have no record */
	SUBJECT_SUSPECTS = 8,      /* bad ranges in the objects that are known to have had some */
	SUBJECT_BLOCKS = 9,        /* bad ranges in any object */
	SUBJECT_CUTS = 10,         /* the truncations among the changes that a target coordinates */
	SUBJECT_DEFAULT_ACLS = 11,
};

/* Where a scan goes on. It starts zeroed, and stays good across changes and restarts. */
struct cursor {
	uint64_t number;
	uint64_t within;
};

struct found_change {
	bool coordinated; /* by this target; if not, it is prepared here */
	uint64_t inode;   /* of its first step */
};

struct found_cut {
	uint64_t inode;
	struct truncate_step step;
};

struct found_entry {
	char name[NAME_BYTES_MAX + 1];
	struct referent referent;
};

struct found_inode_values {
	uint32_t xattr_count;
	uint32_t symlink_bytes;
	uint32_t acl_flags; /* that its inode should have */
};

struct found_object {
	uint64_t epoch;
	uint64_t length;
	bool has_data;            /* its file is there, and not empty */
	bool suspect;             /* it is known to have had bad ranges */
	bool unreadable;          /* its file cannot be opened */
	bool predates_cut;        /* a power cut may have taken an unknown file's record */
	struct striping striping; /* of kind 0 if it is not known */
};

enum bad_range {
	BAD_RANGE_LOST = 1,    /* recorded as lost by an earlier repair */
	BAD_RANGE_MISSING = 2, /* the object's file is gone */
	BAD_RANGE_SHORT = 3,   /* or too short */
	BAD_RANGE_CORRUPT = 4, /* the blocks cannot be read, or do not match their checksums */
};

/* Bytes of an object that read as errors. There are none if all that has gone was zeros. */
struct found_bad_range {
	uint32_t kind;
	uint64_t start, end;
};

struct finding {
	uint64_t number; /* of the change, the inode, or an entry's directory */
	union {
		struct found_change change;
		struct found_cut cut;
		uint64_t orphan_count; /* of inode numbers */
		struct inode inode;
		struct found_entry entry;
		struct found_inode_values inode_values;
		struct blob default_acl;
		struct found_object object; /* also for an unknown file */
		struct found_bad_range bad_range;
	};
};

/* Each acts on one target, and may be repeated. fsck.weft makes them in this order, so that nothing
 * goes before whatever is kept of it is durable. */
enum repair_kind {
	REPAIR_GIVE_UP = 1,      /* lets go of the prepared change `number` */
	REPAIR_SKIP_NUMBERS = 2, /* gives out no counter below `number` */
	REPAIR_TOTALS = 3,       /* corrects the totals, if they are still as found */
	REPAIR_ADOPT = 4,        /* makes an object of an unknown file */
	REPAIR_LOSE = 5,         /* makes an object of which every byte is lost */
	REPAIR_ACCEPT = 6,       /* records the bad blocks of a range within one MiB as lost */
	REPAIR_TRUST = 7,        /* a suspect has proved whole */
	REPAIR_PUT_INODE = 8,
	REPAIR_PUT_ENTRY = 9,
	REPAIR_DROP_ENTRY = 10,
	REPAIR_DROP_INODE = 11,  /* with its values */
	REPAIR_DROP_OBJECT = 12, /* its data is set aside */
	REPAIR_REOPEN = 13,      /* ends the rebuilding */
	REPAIR_MEND = 14, /* makes an object usable, and with an epoch cuts it to the length */
	REPAIR_PUT_DEFAULT_ACL = 15, /* or with no bytes removes it; the inode stays as it is */
};

struct repair {
	uint32_t kind;
	uint64_t number;
	union {
		struct {
			struct inspection found, counted;
		} totals;
		struct found_object object;
		struct found_bad_range bad_range;
		struct inode inode;
		struct found_entry entry;
		struct blob default_acl;
	};
};

struct inspect_request {
	bool exclusive; /* keep other clients away; -EBUSY if one is connected */
};

struct scan_request {
	uint32_t subject;
	struct cursor cursor;
};

struct page_reply {
	struct blob findings;
	struct cursor next;
	bool complete;
	uint64_t passed_bytes; /* of objects that were checked block by block */
};

void codec_inspection(struct codec *codec, struct inspection *inspection);
void codec_cursor(struct codec *codec, struct cursor *cursor);
void codec_finding(struct codec *codec, enum subject subject, struct finding *finding);
void codec_repair(struct codec *codec, struct repair *repair);
void request_inspect(struct codec *codec, struct inspect_request *inspect);
void request_scan(struct codec *codec, struct scan_request *scan);
void reply_page(struct codec *codec, struct page_reply *page);
