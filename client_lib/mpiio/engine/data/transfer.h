/* A read or write with everything settled. Nothing in this folder calls MPI, so any thread may run
 * one. */
#pragma once

#include "engine/file.h"
#include "engine/types/signature.h"

/* Data in memory, against a range of the view's stream. */
struct span {
	char *buffer;
	const struct weft_type *memory_type; /* NULL for one run of bytes */
	uint64_t count;                      /* of memory_type */
	uint64_t stream_offset;
	uint64_t bytes; /* in the file */
};

struct transfer {
	struct file *file;
	const char *call;
	enum direction direction;
	struct span span;
	uint64_t data_bytes; /* in memory */
	struct weft_view view;
	struct datatype *filetype; /* references that keep the types of span and view alive */
	struct datatype *memory_type;
	enum representation representation;
	struct signature signature; /* of the data, for external32 */
	enum path path;             /* what the hints select; later, what is taken */
	uint64_t sieve_bytes;
	bool atomic;
	char *packed; /* what PATH_COMBINED has in place of the file: the span's stream */
	uint64_t packed_bytes;

	/* What was moved, even if the transfer failed. They differ only in external32. */
	uint64_t file_bytes;
	uint64_t memory_bytes;
};

/* Moves the data and traces the call. */
int transfer_run(struct transfer *transfer);

/* Moves the data to or from a buffer, as it would lie in the view's stream, and sets the counts.
 * A read ends where the buffer does, as if the file did. */
int transfer_copy(struct transfer *transfer, char *packed, uint64_t packed_bytes);

void transfer_trace(const struct transfer *transfer, uint64_t requests, int error);

/* Drops the types. The counts stay. */
void transfer_fini(struct transfer *transfer);
