/* Turns a call's cause into words for a user. */
#include "client_lib/net/call_trouble.h"

#include "common/base/failure.h"

#include <stdio.h>
#include <string.h>

const char *call_trouble(const struct call *call)
{
	static _Thread_local char text[96];

	switch (call->cause) {
	case 0:
		return strerror(-call->result);
	case -EACCES:
		return call->client->store ? "it has another key than the one in the store"
					   : "it does not accept the ticket";
	case -EPROTONOSUPPORT:
		return "it speaks another version of the protocol";
	case -EDESTADDRREQ:
		return "it has never been started; run weft up";
	case -ENXIO:
		return "another daemon has its address now, or the id in weft.conf was changed";
	case STATUS_NOT_PRIMARY:
		return "none of its copies serves it; see weft status";
	case -EUSERS:
		return "it has as many clients as it can serve";
	case LEASE_LOST:
		return "this client's lease was lost; its files there must be opened again";
	case -ECHRNG:
		snprintf(text, sizeof(text),
			 "it has 'targets = %u', and weft.conf has 'targets = %u'",
			 call->client->daemons_target_count, call->client->target_count);
		return text;
	case -ETIMEDOUT:
	case STATUS_LATER:
		return "it does not answer";
	default:
		return strerror(-call->cause);
	}
}

int call_blame(const struct call *call, int error)
{
	struct address address = link_address(&call->client->links[call->blocked_on]);

	if (address.port == 0)
		return failure(error, "the daemon of target %u: %s", call->blocked_on,
			       call_trouble(call));
	return failure(error, "the daemon of target %u, at %s:%u: %s", call->blocked_on, address.ip,
		       address.port, call_trouble(call));
}
