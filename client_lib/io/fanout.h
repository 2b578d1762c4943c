/* Calls to several objects of one file, which run together. */
#pragma once

#include "client_lib/net/call.h"

struct branch {
	struct call call;
	struct flow flow;
	uint32_t object;
};

struct fanout {
	struct open_inode *file;
	struct striping striping;
	uint64_t epoch;
	struct branch *branches; /* their calls form a list */
	uint32_t count;
};

/* latest gives the layout and the epoch. Needs no fanout_fini() if it fails. */
MUST_CHECK int fanout_init(struct fanout *fanout, struct open_inode *file,
			   const struct inode *latest, uint32_t capacity);

/* Notes what the calls that changed objects have answered, and gives up the unfinished ones. */
void fanout_fini(struct fanout *fanout);

/* Adds a call. The request's inode is filled in. */
struct branch *fanout_add(struct fanout *fanout, uint32_t object, struct request request);

/* Adds a read or a write. The flow's first fields must be set. */
void fanout_add_transfer(struct fanout *fanout, uint32_t object, bool writing,
			 struct transfer_request transfer, struct flow flow);

/* The list of calls; NULL if there is none. */
struct call *fanout_calls(const struct fanout *fanout);

MUST_CHECK int fanout_run(struct fanout *fanout);
