/* The fields of the handshake and of leases, in order. */
#include "layout/wire/sessions.h"

void codec_grant(struct codec *codec, struct grant *grant)
{
	codec_u64(codec, &grant->inode);
	codec_u64(codec, &grant->issuer);
	codec_u64(codec, &grant->handle);
	codec_u32(codec, &grant->access);
}

void codec_address(struct codec *codec, struct address *address)
{
	codec_string(codec, address->ip, sizeof(address->ip));
	codec_string(codec, address->host, sizeof(address->host));
	codec_u32(codec, &address->port);
	codec_require(codec, address->port <= UINT16_MAX);
}

void codec_lease(struct codec *codec, struct lease_reply *lease)
{
	codec_u64(codec, &lease->session);
	codec_u64(codec, &lease->run);
	codec_u32(codec, &lease->lease_ms);
}

void request_hello(struct codec *codec, struct hello_request *hello)
{
	codec_u32(codec, &hello->version);
	codec_u64(codec, &hello->features);
	codec_fixed(codec, hello->store_id, sizeof(hello->store_id));
	codec_u32(codec, &hello->target);
	codec_u64(codec, &hello->client);
	codec_u32(codec, &hello->slot);
	codec_require(codec, hello->slot < SLOTS_MAX);
	codec_grant(codec, &hello->grant);
	codec_fixed(codec, hello->nonce, sizeof(hello->nonce));
	if (codec_has_tail(codec, hello->copy || hello->target_count))
		codec_u64(codec, &hello->copy);
	codec_tail_u64(codec, &hello->target_count);
}

void reply_challenge(struct codec *codec, struct challenge_reply *challenge)
{
	codec_u32(codec, &challenge->version);
	codec_u64(codec, &challenge->features);
	codec_fixed(codec, challenge->nonce, sizeof(challenge->nonce));
	codec_fixed(codec, challenge->proof, sizeof(challenge->proof));
	if (codec_has_tail(codec, challenge->target_count > 0 || challenge->local_name))
		codec_u32(codec, &challenge->target_count);
	codec_tail_u64(codec, &challenge->local_name);
}

void request_prove(struct codec *codec, struct prove_request *prove)
{
	codec_fixed(codec, prove->proof, sizeof(prove->proof));
	if (codec_has_tail(codec, prove->identity.pid != 0))
		codec_identity(codec, &prove->identity);
}

void request_renew(struct codec *codec, struct renew_request *renew)
{
	codec_u64(codec, &renew->reclaimed_run);
	codec_bool(codec, &renew->goodbye);
}

void reply_renewal(struct codec *codec, struct renewal_reply *renewal)
{
	struct standbys *standbys = &renewal->standbys;

	codec_lease(codec, &renewal->lease);
	if (codec->decoding)
		standbys->count = 0;
	codec_tail_u64(codec, &renewal->lease.clock_ms);
	if (!renewal->lease.clock_ms || !codec_has_tail(codec, standbys->count > 0))
		return;
	codec_u32(codec, &standbys->count);
	codec_require(codec, standbys->count <= ARRAY_LENGTH(standbys->addresses));
	for (uint32_t i = 0; i < standbys->count && !codec->error; i++)
		codec_address(codec, &standbys->addresses[i]);
}

void request_check_lease(struct codec *codec, struct check_lease_request *check)
{
	codec_u64(codec, &check->client);
	codec_u64(codec, &check->session);
}

void request_locate(struct codec *codec, struct locate_request *locate)
{
	codec_u32(codec, &locate->target);
}
