/* Requests about the daemon itself, and its orderly end. */
#pragma once

#include "server/net/call.h"

/* Waits until it is time to stop, and for the target to be sealed. Returns 0, or a negative
 * errno with a failure(). close_connections ends every connection but the spared one, and waits. */
MUST_CHECK int control_await_stop(int signal_fd,
				  void (*close_connections)(const struct stream *spared));

handler handle_locate;
handler handle_status;
handler handle_stop;
