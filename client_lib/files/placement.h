/* Where a client would like its new files and directories to go. */
#pragma once

#include "client_lib/client.h"

struct placement_state {
	pthread_mutex_t mutex;

	/* The targets on the client's own host, found when they are first needed */
	bool knows_near;
	uint32_t near_count, near_turn;
	uint16_t near[TARGETS_MAX];

	/* What it has put where, since it last paused or began a new tree */
	uint64_t last_us;
	uint64_t total_load;
	uint32_t credit;
	uint32_t loads[TARGETS_MAX];
};

/* For a make_request's near_target. */
uint32_t placement_wish(struct weft *client, uint64_t directory, uint32_t mode);

/* Counts an inode that has been made, with the bytes that went to its home. */
void placement_note(struct weft *client, const struct node_reply *made, uint64_t bytes);
