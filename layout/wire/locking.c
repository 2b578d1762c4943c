/* The fields of requests for locks and of waits, in order. */
#include "layout/wire/locking.h"

void request_lock(struct codec *codec, struct lock_request *lock)
{
	codec_lock(codec, &lock->lock);
	codec_bool(codec, &lock->reclaim);
	codec_u32(codec, &lock->wait_ms);
	if (!codec_has_tail(codec, lock->order != LOCK_ORDER_NONE))
		return;
	codec_u32(codec, &lock->order);
	codec_u64(codec, &lock->waiter);
	codec_require(codec, lock->order <= LOCK_ORDER_LEAVE &&
				     (lock->order >= LOCK_ORDER_WAIT) == (lock->waiter != 0));
}

void reply_locked(struct codec *codec, struct locked_reply *locked)
{
	codec_bool(codec, &locked->conflict);
	if (locked->conflict) {
		codec_bool(codec, &locked->ours);
		codec_lock(codec, &locked->holder);
	}
	if (codec_has_tail(codec, locked->queued))
		codec_bool(codec, &locked->queued);
}

void request_await_turn(struct codec *codec, struct await_turn_request *await)
{
	codec_u32(codec, &await->wait_ms);
}

static void codec_lock_party(struct codec *codec, struct lock_party *party)
{
	codec_u64(codec, &party->client);
	codec_u64(codec, &party->owner);
	codec_u64(codec, &party->stamp);
}

void codec_lock_wait(struct codec *codec, struct lock_wait *wait)
{
	codec_lock_party(codec, &wait->waiter);
	codec_lock_party(codec, &wait->holder);
	codec_u64(codec, &wait->heard_stamp);
}
