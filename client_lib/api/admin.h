/* Watching and stopping daemons, for Weft's own commands. Safe on any thread. */
#pragma once

#include "common/store/store.h"
#include "layout/wire/status.h"

#include <weft.h>

struct target_answer {
	int error; /* 0 if the daemon answered; -EACCES for a wrong key; else it is down */
	char reason[256];
	struct address address;
	struct target_status status;
};

/* The store behind a client from weft_connect(). */
const struct store *admin_store(const struct weft *client);

/* Asks every daemon once, all at the same time. answers has room for every target. */
void admin_survey(struct weft *client, uint32_t timeout_ms, struct target_answer *answers);

/* Tells every daemon once to seal its objects and exit with status 0. Each answers when its data
 * is on the disk. Fills in only the error, reason and address of each answer. */
void admin_stop(struct weft *client, uint32_t timeout_ms, struct target_answer *answers);
