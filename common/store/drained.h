/* The record drained/HOST: that host is to be given no more copies. It is cleared once it has
 * deleted those that it had. Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "common/store/store.h"

bool host_is_drained(const struct store *store, const char *host);
MUST_CHECK int host_set_drained(const struct store *store, const char *host, bool is_drained);

bool host_is_cleared(const struct store *store, const char *host);

/* Does nothing unless the host is drained, and its record can be written. */
void host_note_cleared(const struct store *store, const char *host);
