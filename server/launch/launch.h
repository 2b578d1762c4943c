/* What a rank of weftd was asked to do. */
#pragma once

#include "common/store/store.h"

struct launch {
	const char *store_path;
	struct store store;
	bool wanted[TARGETS_MAX];  /* the targets to start, unless they are running */
	const char *interface;     /* or NULL */
	const char *mount_path;    /* or NULL */
	const char *mount_options; /* or NULL */
	uint32_t timeout_seconds;  /* for another rank to answer while daemons recover */
	bool has_remote_clients;   /* even if all ranks are on one host */
	bool tells_weft_up;        /* of the outcome, and not a person */
};

/* Runs one rank until all that it started has stopped. Returns the exit status. */
int rank_run(struct launch *launch);
