/* The fields of what a daemon says about itself, in order. */
#include "layout/wire/status.h"

static void codec_counters(struct codec *codec, struct counters *counters)
{
	codec_u64(codec, &counters->contiguous_requests);
	codec_u64(codec, &counters->list_requests);
	codec_u64(codec, &counters->datatype_requests);
	codec_u64(codec, &counters->metadata_requests);
	codec_u64(codec, &counters->peer_requests);
	codec_u64(codec, &counters->bytes_read);
	codec_u64(codec, &counters->bytes_written);
	codec_u64(codec, &counters->bytes_received);
	codec_u64(codec, &counters->description_bytes);
	codec_u64(codec, &counters->walk_steps);
	codec_u64(codec, &counters->checksum_errors);
	for (size_t i = 0; i < LATENCY_BUCKETS; i++)
		codec_u64(codec, &counters->latency[i]);
	if (codec_has_tail(codec, true))
		codec_u64(codec, &counters->shared_windows);
	if (codec_has_tail(codec, true)) {
		codec_u64(codec, &counters->lock_waits);
		codec_u64(codec, &counters->shared_memory_bytes);
		codec_u64(codec, &counters->bytes_written_back);
	}
}

static void codec_copy_status(struct codec *codec, struct copy_status *copy)
{
	codec_u32(codec, &copy->id);
	codec_string(codec, copy->host, sizeof(copy->host));
	codec_u32(codec, &copy->pid);
	codec_u32(codec, &copy->disk);
	codec_bool(codec, &copy->is_primary);
	codec_u32(codec, &copy->health);
	codec_require(codec, copy->health <= HEALTH_CURRENT);
	codec_u64(codec, &copy->rebuilt_bytes);
	codec_u64(codec, &copy->free_bytes);
	codec_bool(codec, &copy->is_leaving);
	codec_u64(codec, &copy->disk_id);
}

void codec_target_status(struct codec *codec, struct target_status **place)
{
	struct target_status *status = *place;

	codec_u32(codec, &status->pid);
	codec_u32(codec, &status->clients);
	codec_u32(codec, &status->uses_io_uring);
	codec_u64(codec, &status->uptime_ms);
	codec_u64(codec, &status->bytes_used);
	codec_u64(codec, &status->inodes);
	codec_u64(codec, &status->unsealed_objects);
	codec_u64(codec, &status->orphans);
	codec_u64(codec, &status->disk_id);
	codec_u64(codec, &status->disk_bytes);
	codec_u64(codec, &status->disk_free_bytes);
	codec_string(codec, status->path, sizeof(status->path));
	codec_counters(codec, &status->counters);
	if (codec->decoding) { /* in case the daemon says no more */
		status->bytes_allocated = status->bytes_used;
		status->room_bytes = status->disk_free_bytes;
	}
	if (!codec_has_tail(codec, true))
		return;
	codec_u64(codec, &status->counters.bytes_shipped);
	codec_u64(codec, &status->counters.blocks_mended);
	codec_u32(codec, &status->target_count);
	codec_u32(codec, &status->copy_count);
	codec_require(codec, status->copy_count <= COPIES_LISTED_MAX);
	for (uint32_t i = 0; i < status->copy_count && !codec->error; i++)
		codec_copy_status(codec, &status->copies[i]);
	codec_u64(codec, &status->bytes_allocated);
	codec_u64(codec, &status->room_bytes);
	codec_bool(codec, &status->is_nearly_full);
	codec_bool(codec, &status->is_avoided);
	codec_u64(codec, &status->counters.latency_sum_us);
}

void request_use(struct codec *codec, struct use_request *use)
{
	codec_bool(codec, &use->dismisses);
}

void reply_use(struct codec *codec, struct store_use *use)
{
	codec_u32(codec, &use->users);
	codec_bool(codec, &use->is_ending);
	codec_bool(codec, &use->awaits_job);
	codec_bool(codec, &use->is_dismissed);
}

void request_room(struct codec *codec, struct room_news *room)
{
	codec_u32(codec, &room->target);
	codec_require(codec, room->target < TARGETS_MAX);
	codec_u64(codec, &room->bytes);
	codec_bool(codec, &room->is_avoided);
}
