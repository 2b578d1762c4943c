/* Making a client from credentials, as a ticket's holder does. */
#pragma once

#include "client_lib/client.h"

/* Makes a client with no store, for weft_disconnect() to end. options may be NULL. */
MUST_CHECK int client_new(const struct credentials *credentials, const struct weft_options *options,
			  struct weft **result);
