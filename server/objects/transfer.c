/* Turns each form of request into runs for the sieve. */
#include "server/objects/transfer.h"

#include "layout/datatype/share.h"
#include "layout/wire/description.h"
#include "server/db/state.h"
#include "server/objects/coalescing.h"
#include "server/objects/queries.h"
#include "server/objects/sieve.h"

static int add_extent(struct sieve *sieve, struct extent extent)
{
	return sieve_add(sieve, (struct runs){(int64_t)extent.object_offset, extent.bytes, 0, 1});
}

static int serve_contiguous(struct sieve *sieve, const struct transfer_request *request)
{
	this_daemon.counters.contiguous_requests++;
	if (sieve->window.writing && request->bytes != sieve->window.call->frame.payload_bytes)
		return -EINVAL;
	return add_extent(sieve, (struct extent){request->offset, request->bytes});
}

/* Before anything is written. */
static int check_list(struct blob description, uint64_t *bytes)
{
	struct codec list;
	size_t count = 0;

	*bytes = 0;
	for (codec_init_decoder(&list, description); codec_has_more(&list); count++) {
		struct extent extent;

		codec_extent(&list, &extent);
		codec_require(&list, count < LIST_REGIONS_MAX && range_fits(*bytes, extent.bytes));
		*bytes += extent.bytes;
	}
	return list.error ? -EINVAL : 0;
}

static int serve_list(struct sieve *sieve, const struct transfer_request *request)
{
	struct codec list;
	uint64_t bytes;
	int error = check_list(request->description, &bytes);

	this_daemon.counters.list_requests++;
	if (sieve->window.writing && bytes != sieve->window.call->frame.payload_bytes)
		return -EINVAL;
	for (codec_init_decoder(&list, request->description); !error && codec_has_more(&list);) {
		struct extent extent;

		codec_extent(&list, &extent);
		error = add_extent(sieve, extent);
	}
	return error;
}

struct strip {
	struct sieve *sieve;
	struct slice slice;
};

static int add_file_runs(void *context, const struct runs *file_runs)
{
	const struct strip *strip = context;
	struct runs runs = *file_runs;

	this_daemon.counters.walk_steps++;
	runs.offset -= strip->slice.shift;
	return sieve_add(strip->sieve, runs);
}

static int walk_share(struct sieve *sieve, struct share share)
{
	struct strip strip = {sieve};
	int error = 0;

	while (!error && share_next(&share, &strip.slice)) {
		this_daemon.counters.walk_steps++;
		error = pattern_walk(share.pattern, strip.slice.stream_start,
				     strip.slice.stream_end, add_file_runs, &strip);
		/* A type may go on and on without ever touching this object. */
		if (!error && fiber_pace() && !stream_is_open(sieve->window.call->stream))
			error = -ECONNRESET;
	}
	return error;
}

static int serve_datatype(struct sieve *sieve, const struct transfer_request *request)
{
	struct share share = {.striping = request->striping,
			      .object = request->object,
			      .stream_offset = request->offset,
			      .stream_end = request->offset + request->bytes};

	this_daemon.counters.datatype_requests++;
	if (request->description.bytes > DESCRIPTION_BYTES_MAX)
		return -EINVAL;

	int error = description_decode(request->description, &share.pattern);
	if (error)
		return error;
	error = share.stream_end <= share.pattern.shape->bytes ? walk_share(sieve, share) : -EINVAL;
	pattern_free(&share.pattern);
	return error;
}

int handle_transfer(struct call *call)
{
	const struct transfer_request *request = &call->request.transfer;
	struct object *object = object_get(call->request.inode);
	uint64_t verifier = state_verifier();
	struct sieve sieve;
	int error;

	sieve_init(&sieve, call, object);
	/* Only a datatype read's sender is sure to be waiting, and not at other work. */
	if (!sieve.window.writing)
		stream_choose_queue(call->stream,
				    request->kind == TRANSFER_DATATYPE ? QUEUE_SHORT : QUEUE_LONG);
	if (request->kind == TRANSFER_CONTIGUOUS) {
		error = serve_contiguous(&sieve, request);
	} else {
		this_daemon.counters.description_bytes += call->frame.body_bytes;
		error = request->kind == TRANSFER_LIST ? serve_list(&sieve, request)
						       : serve_datatype(&sieve, request);
	}
	if (!error)
		error = sieve_flush(&sieve);
	coalescing_end(call);
	if (!error && sieve.window.writing) {
		error = payload_is_used_up(&call->payload) ? 0 : -EINVAL;
		object_describe(object, &call->reply.object);
		/* A sync that has failed meanwhile may have lost some of the windows. */
		call->reply.object.verifier = verifier;
		crash_point("write-stored");
	}
	object_put(object);
	return error;
}
