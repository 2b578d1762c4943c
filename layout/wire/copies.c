/* The fields of what copies say to each other, in order. */
#include "layout/wire/copies.h"

void request_news(struct codec *codec, struct copy_news *news)
{
	codec_u32(codec, &news->copy);
	codec_u64(codec, &news->version);
	codec_u64(codec, &news->epoch);
	codec_u32(codec, &news->fitness);
	codec_bool(codec, &news->is_primary);
	codec_bool(codec, &news->grants);
	codec_u32(codec, &news->pid);
	codec_u32(codec, &news->disk);
	codec_u64(codec, &news->free_bytes);
	codec_u64(codec, &news->disk_id);
	codec_u64(codec, &news->disk_bytes);
}

static void codec_feed_id(struct codec *codec, struct feed_id *feed)
{
	codec_u64(codec, &feed->epoch);
	codec_u64(codec, &feed->number);
}

void request_ship(struct codec *codec, struct ship_request *ship)
{
	codec_feed_id(codec, &ship->feed);
	codec_bool(codec, &ship->rebuilds);
	codec_u64(codec, &ship->position);
	codec_u64(codec, &ship->offset);
}

void reply_shipped(struct codec *codec, struct shipped_reply *shipped)
{
	codec_u64(codec, &shipped->free_bytes);
	codec_u64(codec, &shipped->differing);
	codec_u64(codec, &shipped->mended);
}

void request_flush(struct codec *codec, struct flush_request *flush)
{
	codec_feed_id(codec, &flush->feed);
	codec_bool(codec, &flush->with_objects);
	codec_u64(codec, &flush->mark);
}

void request_read_block(struct codec *codec, struct read_block_request *read)
{
	codec_u64(codec, &read->object_offset);
	codec_require(codec, read->object_offset <= FILE_BYTES_MAX);
}

void request_compare(struct codec *codec, struct compare_request *compare)
{
	codec_bool(codec, &compare->begins);
}

void reply_comparison(struct codec *codec, struct comparison_reply *comparison)
{
	codec_bool(codec, &comparison->is_running);
	codec_u32(codec, &comparison->compared);
	codec_u64(codec, &comparison->passed_bytes);
	codec_u64(codec, &comparison->mended);
}
