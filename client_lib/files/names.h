/* What the library itself needs for names and attributes. <weft_internal.h> has the requests. */
#pragma once

#include "client_lib/client.h"

/* The targets on the client's own host, found when they are first needed. */
struct near_targets {
	pthread_mutex_t mutex;
	bool known;
	uint32_t count, turn;
	uint16_t targets[TARGETS_MAX];
};

/* Fetches a reply's inode if it came without one, or with an uncertain size. */
MUST_CHECK int names_complete(struct weft *client, struct node_reply *reply);

/* For a make_request: 1 + a target on this host, each in turn, or 0. */
uint32_t names_near_target(struct weft *client);

/* Checks a layout that a user gave. */
MUST_CHECK int policy_of_layout(const struct weft_layout *layout, struct layout_policy *policy);
