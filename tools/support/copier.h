/* What commands ask of a daemon's copier, and what it answers. docs/protocol.md has the bytes. */
#pragma once

#include "tools/support/file_part.h"
#include "tools/support/owner_key.h"

#include <weft_internal.h>

#define COPIER_TEXT_MAX (PATH_MAX + 256)

enum copier_task {
	COPIER_RANGE,  /* copy part of a file */
	COPIER_REPORT, /* say how the stage-out stands; the rest do that too */
	COPIER_ROUND,  /* read the rules again, and compare every file with its copy */
	COPIER_FINISH, /* likewise, with the files that are still open, and then rest */
	COPIER_CANCEL, /* give up the round under way, and read the rules again */
	COPIER_TASK_COUNT,
};

struct copier_path {
	bool is_in_store;
	char text[PATH_MAX];
};

struct copier_range {
	struct copier_path source, temporary;
	/* By these the copier knows that its host sees the same source. */
	uint64_t inode, size;
	struct weft_time modified;
	struct file_part part;
	bool syncs;
};

struct copier_request {
	uint32_t task;
	struct copier_range range;
	uint8_t signature[OWNER_SIGNATURE_BYTES]; /* of the range */
};

struct stage_out_backlog {
	uint64_t files, bytes; /* that are not out yet, for any reason */
	uint64_t open_files, failures;
	char open_file[COPIER_TEXT_MAX], failure[COPIER_TEXT_MAX]; /* the first of each */
};

/* Requests for a round are numbered from 1, within a run of the copier. */
struct stage_out_report {
	uint64_t run;
	uint64_t asked;
	uint64_t answered; /* by a round that began after them */
	uint64_t complete; /* by one that left nothing behind */
	struct stage_out_backlog backlog;
};

struct copier_answer {
	uint32_t error; /* an errno */
	char reason[COPIER_TEXT_MAX];
	struct stage_out_report report;
};

void codec_copier_request(struct codec *codec, struct copier_request *request);
void codec_copier_answer(struct codec *codec, struct copier_answer *answer);

/* Returns 0 or a negative errno. */
MUST_CHECK int copier_sign(const struct owner_key *key, struct copier_range *range,
			   uint8_t signature[OWNER_SIGNATURE_BYTES]);

/* Returns 0 if the copier answered. Otherwise returns a negative errno with a failure(), and
 * unless that is -EBUSY or -ENOEXEC the task may be under way. */
MUST_CHECK int copier_ask(struct weft *client, uint32_t target, struct copier_request *request,
			  uint32_t timeout_ms, struct copier_answer *answer);
