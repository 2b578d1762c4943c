/* Handles: a client's open files. <weft_internal.h> has their functions. */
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

/* Makes the handle that the file's home has opened under an id, or else has that closed. Brings the
 * reply's inode up to date. */
MUST_CHECK int file_attach(struct weft *client, uint64_t id, uint32_t access,
			   struct node_reply *opened, struct weft_file **file);
