/* One at a time: fsck.weft sends no more, and a call that waits holds only its own request. */
#include "server/check/turns.h"

#include "server/loop/fiber.h"

static struct gate gate;

int turns_serve(struct call *call, handler *serve)
{
	gate_enter(&gate, 1);

	int error = stream_is_open(call->stream) ? serve(call) : -ECONNRESET;

	gate_leave(&gate);
	return error;
}
