/* Renewing a client's leases. The lease thread does nothing else, so no amount of other work can
 * let one run out. */
#pragma once

#include "client_lib/client.h"
#include "client_lib/net/background.h"
#include "client_lib/net/link.h"

#define BACKGROUND_RETRY_US 200000

/* A round of the lease thread. */
void leases_renew_due(struct weft *client);

/* Renews one now, on the calling thread. */
MUST_CHECK int leases_renew(struct weft *client, uint32_t target);

/* Gives up the leases at the daemons that answer. */
void leases_end(struct weft *client);

/* Whether the daemon has renewed the lease of late. */
bool lease_is_answered(struct lease lease);

/* For how long a background thread waits for one daemon, before it turns to the others. */
uint32_t lease_timeout_ms(struct lease lease);
