/* The kinds of large request, and making stalled ones give way. */
#include "server/net/quota.h"

#include "layout/wire/messages.h"
#include "server/loop/fiber.h"
#include "server/runtime/this_daemon.h"

#define MEDIUM_BODY_BYTES (72 * KIB)
#define STALLED_AFTER_MS 1000

struct quota {
	unsigned limit, count;
	struct quota_use *uses;
	struct gate queue; /* so that only its head is woken */
	struct condition given;
};

/* A body may decode to a pattern of 30 times its size, and a blob in a reply may have 1 MiB. */
static struct quota large_bodies = {8}, medium_bodies = {64}, blob_replies = {32};

static struct quota *quota_for(struct frame request)
{
	if (request.body_bytes > MEDIUM_BODY_BYTES)
		return &large_bodies;
	if (operation_returns_blob(request.operation))
		return &blob_replies;
	return request.body_bytes > SMALL_BODY_BYTES ? &medium_bodies : NULL;
}

/* Their clients will send their requests again. */
static void cut_stalled(const struct quota *quota)
{
	const struct quota_use *use;

	DL_FOREACH(quota->uses, use)
		if (stream_waited_ms(use->stream) > STALLED_AFTER_MS)
			stream_cut(use->stream);
}

void quota_take(struct quota_use *use, struct stream *stream, struct frame request)
{
	struct quota *quota = quota_for(request);

	*use = (struct quota_use){quota, stream};
	if (!quota)
		return;
	gate_enter(&quota->queue, 1);
	while (quota->count == quota->limit) {
		cut_stalled(quota);
		condition_wait(&quota->given, STALLED_AFTER_MS * 1000 / 4);
	}
	quota->count++;
	DL_APPEND(quota->uses, use);
	gate_leave(&quota->queue);
}

void quota_give(struct quota_use *use)
{
	if (!use->quota)
		return;
	DL_DELETE(use->quota->uses, use);
	use->quota->count--;
	condition_broadcast(&use->quota->given);
}
