/* The result of the last change that each of a client's connections asked for. It is stored in the
 * same batch as the change, so a request that is sent again never runs twice. The connection's next
 * change replaces it: by then the client has seen it. */
#pragma once

#include "server/net/call.h"

/* Adds the call's reply to the batch. */
void result_stage(struct call *call);

/* Returns whether the call has run before, and if so fills in its reply. */
bool result_recall(struct call *call);

/* Adds to the batch the removal of a client's results. */
void results_forget(uint64_t client);

/* Removes the results of clients that vanished too long ago to be still trying. May wait. */
void results_expire(bool (*has_session)(uint64_t client));
