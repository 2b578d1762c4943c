/* Handles: a client's open files. */
#pragma once

#include "client_lib/files/read_ahead.h"
#include "client_lib/inodes/open_inode.h"

struct weft_file {
	struct open_inode *inode;
	uint64_t id;
	uint32_t access;
	bool owns_client;

	/* How many of the inode's failures it has been told of; under the inode's mutex */
	uint64_t failures_told, failures_told_by_sync;

	unsigned request_count; /* under the mutex of the client's request queue */
	struct read_ahead read_ahead;
	struct weft_file *prev, *next; /* under the inode's home_mutex */
};

/* A name that must still lead to the file being opened. */
struct remembered_name {
	uint64_t directory;
	const char *name;
};

/* Opens a regular file, and gives its inode. name may be NULL; if it leads elsewhere, or the file
 * is gone, returns -ESTALE. */
MUST_CHECK int file_open(struct weft *client, uint64_t number, uint32_t access,
			 const struct remembered_name *name, struct inode *inode,
			 struct weft_file **file);

/* Makes a regular file and opens it, in one request. make must have its access set. */
MUST_CHECK int file_create(struct weft *client, uint64_t directory, struct make_request *make,
			   struct node_reply *made, struct weft_file **file);

/* Delivers what is buffered and updates the size, then returns any failure that this handle has not
 * been told of. */
MUST_CHECK int file_flush(struct weft_file *file);

/* The failure of a write that had been accepted, if this handle has not been told of it. */
MUST_CHECK int file_take_failure(struct weft_file *file, bool for_sync);

/* Flushes, drops the handle's locks and frees it, even if it fails. The upkeep thread tells the
 * home. */
int file_close(struct weft_file *file);

/* Of an open(2) flags word; 0 if it has no valid access mode. */
uint32_t access_of_flags(int flags);
