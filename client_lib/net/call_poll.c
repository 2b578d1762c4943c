/* A spinning thread whose calls all use shared memory needs no system call to look at them. */
#include "client_lib/net/call_poll.h"

#include "common/base/clock.h"

int calls_poll(struct call *calls, struct poll_set set, uint64_t timeout_us, bool is_spinning)
{
	uint64_t now_us = clock_us();
	bool may_sleep = timeout_us > 0, must_poll = !is_spinning;
	size_t count = 0, index = 0;
	int ready = 0;

	for (struct call *call = calls; call; call = call->next) {
		if (call->state == CALL_WAITING)
			timeout_us = MIN(timeout_us, call->retry_us - MIN(call->retry_us, now_us));
		if (call->state != CALL_EXCHANGING || count == set.capacity)
			continue;
		if (channel_before_poll(call->channel, may_sleep, &set.entries[count++]))
			timeout_us = 0;
		must_poll |= !call->channel->slots.memory;
	}

	bool failed = must_poll && poll(set.entries, count, (int)((timeout_us + 999) / 1000)) < 0;

	for (struct call *call = calls; call; call = call->next)
		if (call->state == CALL_EXCHANGING && index == count) {
			call->ready = true;
		} else if (call->state == CALL_EXCHANGING) {
			call->ready = channel_after_poll(call->channel, &set.entries[index++]);
			ready += call->ready;
		}
	return failed ? -EINTR : ready;
}
