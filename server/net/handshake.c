/* HELLO and PROVE: each side shows that it knows the secret, over the other's nonce. */
#include "server/net/handshake.h"

#include "common/net/auth.h"
#include "server/net/exchange.h"
#include "server/net/growth.h"
#include "server/runtime/this_daemon.h"

#include <sodium.h>

/* All that a caller without proof can make the daemon hold. */
struct handshake {
	struct frame frame;
	struct request request;
	uint8_t body[512];
};

static int receive_handshake(struct stream *stream, enum operation expected,
			     struct handshake *handshake)
{
	struct frame *frame = &handshake->frame;
	struct codec decoder;
	int error = stream_receive_header(stream, frame);

	if (error)
		return error;
	if (frame->operation != expected || frame->body_bytes > sizeof(handshake->body) ||
	    frame->payload_bytes != 0)
		return -EBADMSG;
	error = stream_receive(stream, handshake->body, frame->body_bytes);
	if (error)
		return error;
	frame->status = 0;
	handshake->request.operation = expected;
	codec_init_decoder(&decoder, (struct blob){handshake->body, frame->body_bytes});
	codec_request(&decoder, &handshake->request);
	return decoder.error;
}

static int refuse(struct stream *stream, struct frame frame, int reason)
{
	frame.status = reason;

	int error = exchange_reply(stream, frame, NULL, (struct blob){0});
	return error ? error : reason;
}

int handshake_accept(struct stream *stream, bool may_share, struct hello_request *hello,
		     struct identity *identity, struct frame *prove)
{
	struct handshake first = {0}, second = {0}; /* a caller may leave fields out */
	union reply reply = {
		.challenge = {PROTOCOL_VERSION,
			      DAEMON_TAKES_CALLERS | (this_daemon.copy ? DAEMON_HAS_COPIES : 0)}};
	uint8_t secret[SECRET_BYTES];
	int error = receive_handshake(stream, OP_HELLO, &first);

	if (error)
		return error;
	*hello = first.request.hello;
	if (hello->version < PROTOCOL_VERSION)
		return refuse(stream, first.frame, -EPROTONOSUPPORT);
	if (hello->target != this_daemon.target ||
	    (hello->copy &&
	     (hello->copy != this_daemon.copy || hello->client || hello->grant.inode)) ||
	    memcmp(hello->store_id, this_daemon.store->id, STORE_ID_BYTES) != 0)
		return refuse(stream, first.frame, -ENXIO);
	if (!hello->copy && !this_daemon.takes_clients)
		return refuse(stream, first.frame, STATUS_NOT_PRIMARY);
	if (hello->target_count > 0)
		growth_has_target((uint32_t)MIN(hello->target_count - 1, TARGETS_MAX));
	reply.challenge.target_count = this_daemon.target_count;

	struct transcript transcript = {
		secret, {first.body, first.frame.body_bytes}, reply.challenge.nonce};

	auth_secret(this_daemon.store->key, hello->grant, secret);
	if (may_share && (hello->features & CLIENT_SHARES_MEMORY) && !stream->is_local)
		reply.challenge.local_name = shared_offer();
	randombytes_buf(reply.challenge.nonce, NONCE_BYTES);
	auth_prove(transcript, AUTH_DAEMON, reply.challenge.proof);
	error = exchange_reply(stream, first.frame, &reply, (struct blob){0});
	if (!error)
		error = receive_handshake(stream, OP_PROVE, &second);
	if (error)
		return error;
	if (!auth_verify(transcript, AUTH_CALLER, second.request.prove.proof))
		return refuse(stream, second.frame, -EACCES);
	*identity = second.request.prove.identity;
	*prove = second.frame;
	return 0;
}

static int ask(struct stream *stream, struct request *request, union reply *reply)
{
	struct frame answer;
	int error = exchange_call(stream, request, reply, &answer);

	return error ? error : answer.status;
}

int handshake_offer(struct stream *stream, uint32_t target, uint32_t copy)
{
	struct request hello = {OP_HELLO,
				.hello = {.version = PROTOCOL_VERSION,
					  .target = target,
					  .copy = copy,
					  .target_count = copy ? 0 : this_daemon.target_count}};
	struct request prove = {OP_PROVE};
	union reply reply;
	struct codec body;

	memcpy(hello.hello.store_id, this_daemon.store->id, STORE_ID_BYTES);
	randombytes_buf(hello.hello.nonce, NONCE_BYTES);

	int error = ask(stream, &hello, &reply);
	if (error)
		return error;
	codec_init_encoder(&body, CODEC_INLINE_BYTES);
	codec_request(&body, &hello);

	struct transcript transcript = {this_daemon.store->key, codec_output(&body),
					reply.challenge.nonce};
	bool genuine = auth_verify(transcript, AUTH_DAEMON, reply.challenge.proof);

	auth_prove(transcript, AUTH_CALLER, prove.prove.proof);
	codec_fini(&body);
	return genuine ? ask(stream, &prove, &reply) : -EACCES;
}
