/* The fields of recalls and of the polls for them, in order. */
#include "layout/wire/recalls.h"

void codec_recall(struct codec *codec, struct recall *recall)
{
	codec_u64(codec, &recall->id);
	codec_u64(codec, &recall->inode);
	codec_u32(codec, &recall->kinds);
	codec_bool(codec, &recall->is_urgent);
}

void request_recalls(struct codec *codec, struct recalls_request *recalls)
{
	codec_u32(codec, &recalls->purpose);
	codec_require(codec, recalls->purpose <= RECALLS_LEAVE);
	codec_u64(codec, &recalls->token);
	codec_u64(codec, &recalls->last_id);
	codec_blob(codec, &recalls->answers);
}

void reply_recalls(struct codec *codec, struct recalls_reply *recalls)
{
	codec_u64(codec, &recalls->token);
	codec_bool(codec, &recalls->is_whole);
	codec_u64(codec, &recalls->last_id);
	codec_blob(codec, &recalls->recalls);
}
