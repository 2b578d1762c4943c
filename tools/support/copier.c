/* The messages between commands and copiers. */
#include "tools/support/copier.h"

#include "common/base/failure.h"

static void codec_path(struct codec *codec, struct copier_path *path)
{
	codec_bool(codec, &path->is_in_store);
	codec_string(codec, path->text, sizeof(path->text));
}

static void codec_part(struct codec *codec, struct file_part *part, uint64_t size)
{
	codec_u64(codec, &part->region.offset);
	codec_u64(codec, &part->region.bytes);
	codec_require(codec, part->region.offset <= size &&
				     part->region.bytes <= size - part->region.offset);
	codec_u64(codec, &part->strip_bytes);
	codec_u64(codec, &part->skip_bytes);
	codec_require(codec, strip_bytes_valid(part->strip_bytes) &&
				     part->skip_bytes / part->strip_bytes < TARGETS_MAX);
}

static void codec_range(struct codec *codec, struct copier_range *range)
{
	codec_path(codec, &range->source);
	codec_path(codec, &range->temporary);
	codec_u64(codec, &range->inode);
	codec_u64(codec, &range->size);
	codec_i64(codec, &range->modified.seconds);
	codec_u32(codec, &range->modified.nanoseconds);
	codec_part(codec, &range->part, range->size);
	codec_bool(codec, &range->syncs);
}

void codec_copier_request(struct codec *codec, struct copier_request *request)
{
	codec_u32(codec, &request->task);
	codec_require(codec, request->task < COPIER_TASK_COUNT);
	if (request->task != COPIER_RANGE)
		return;
	codec_range(codec, &request->range);
	codec_fixed(codec, request->signature, sizeof(request->signature));
}

static void codec_backlog(struct codec *codec, struct stage_out_backlog *backlog)
{
	codec_u64(codec, &backlog->files);
	codec_u64(codec, &backlog->bytes);
	codec_u64(codec, &backlog->open_files);
	codec_u64(codec, &backlog->failures);
	codec_string(codec, backlog->open_file, sizeof(backlog->open_file));
	codec_string(codec, backlog->failure, sizeof(backlog->failure));
}

void codec_copier_answer(struct codec *codec, struct copier_answer *answer)
{
	codec_u32(codec, &answer->error);
	codec_string(codec, answer->reason, sizeof(answer->reason));
	codec_u64(codec, &answer->report.run);
	codec_u64(codec, &answer->report.asked);
	codec_u64(codec, &answer->report.answered);
	codec_u64(codec, &answer->report.complete);
	codec_backlog(codec, &answer->report.backlog);
}

int copier_sign(const struct owner_key *key, struct copier_range *range,
		uint8_t signature[OWNER_SIGNATURE_BYTES])
{
	struct codec encoder;

	codec_init_encoder(&encoder, RELAY_BYTES_MAX);
	codec_range(&encoder, range);
	owner_key_sign(key, codec_output(&encoder), signature);
	int error = encoder.error;
	codec_fini(&encoder);
	return error;
}

static int explain(int error, uint32_t target)
{
	const char *reason = error == -ECONNABORTED ? "it ended before it answered"
			     : error == -ENOEXEC    ? "it does not start; see the target's log"
			     : error == -ENOSYS     ? "the daemon is of an earlier release"
						    : failure_text(error);

	return failure(error, "the copier of target %u: %s", target, reason);
}

int copier_ask(struct weft *client, uint32_t target, struct copier_request *request,
	       uint32_t timeout_ms, struct copier_answer *answer)
{
	char reply[RELAY_BYTES_MAX];
	struct codec encoder, decoder;

	failure_clear();
	codec_init_encoder(&encoder, RELAY_BYTES_MAX);
	codec_copier_request(&encoder, request);
	int bytes = encoder.error ? encoder.error
				  : admin_relay(client, target, codec_output(&encoder), timeout_ms,
						reply);
	codec_fini(&encoder);
	if (bytes < 0)
		return explain(bytes, target);
	codec_init_decoder(&decoder, (struct blob){reply, (size_t)bytes});
	codec_copier_answer(&decoder, answer);
	return decoder.error ? explain(decoder.error, target) : 0;
}
