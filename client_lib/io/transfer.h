/* Transfers. Contiguous, list and datatype I/O all pair a range of a file pattern's stream with a
 * pattern in memory, and differ only in what the daemons are sent. */
#pragma once

#include "client_lib/io/fanout.h"

struct transfer {
	struct open_inode *file;
	bool writing;
	bool trusts_size; /* a read does not ask whether the file has grown */
	enum transfer_kind kind;
	struct memory memory;   /* with the range's start */
	struct pattern pattern; /* in the file */
	uint64_t bytes;
	const uint64_t *epoch; /* if not NULL, it fails with STATUS_OLD_EPOCH in any other */
};

/* Needs transfer_fini() even if it fails. */
MUST_CHECK int transfer_init_contiguous(struct transfer *transfer, struct open_inode *file,
					bool writing, const void *buffer, uint64_t bytes,
					uint64_t offset);

/* Frees the patterns. */
void transfer_fini(struct transfer *transfer);

/* Returns the bytes moved, or a negative errno. */
MUST_CHECK int64_t transfer_run(const struct transfer *transfer);

/* Sets up the calls of a contiguous transfer, for a caller who runs them later. */
MUST_CHECK int transfer_plan(const struct transfer *transfer, const struct inode *latest,
			     struct fanout *fanout);

/* Encodes a pattern if it can travel as a datatype. Returns 0, -ENOMEM, or -EMSGSIZE if it cannot.
 * The encoder must be ended in any case. */
MUST_CHECK int transfer_describe(struct pattern pattern, struct codec *description);
