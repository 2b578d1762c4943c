/* Secrets and proofs, as keyed BLAKE2b hashes. The first byte hashed says which kind. */
#include "common/net/auth.h"

#include "common/base/failure.h"

#include <sodium.h>
#include <string.h>

int auth_init(void)
{
	return sodium_init() < 0 ? failure(-EIO, "libsodium could not start") : 0;
}

uint64_t random_id(void)
{
	uint64_t id = 0;

	while (id == 0)
		randombytes_buf(&id, sizeof(id));
	return id;
}

void auth_secret(const uint8_t key[SECRET_BYTES], struct grant grant, uint8_t secret[SECRET_BYTES])
{
	struct codec message;

	if (grant.inode == 0) {
		memcpy(secret, key, SECRET_BYTES);
		return;
	}
	codec_init_encoder(&message, CODEC_INLINE_BYTES);
	codec_fixed(&message, &(char){'t'}, 1);
	codec_grant(&message, &grant);
	crypto_generichash(secret, SECRET_BYTES, message.data, message.position, key, SECRET_BYTES);
	codec_fini(&message);
}

void auth_prove(struct transcript transcript, enum auth_role role, uint8_t proof[PROOF_BYTES])
{
	crypto_generichash_state state;

	crypto_generichash_init(&state, transcript.secret, SECRET_BYTES, PROOF_BYTES);
	crypto_generichash_update(&state, &(uint8_t){role}, 1);
	crypto_generichash_update(&state, transcript.daemon_nonce, NONCE_BYTES);
	crypto_generichash_update(&state, transcript.hello.data, transcript.hello.bytes);
	crypto_generichash_final(&state, proof, PROOF_BYTES);
}

bool auth_verify(struct transcript transcript, enum auth_role role,
		 const uint8_t proof[PROOF_BYTES])
{
	uint8_t expected[PROOF_BYTES];

	auth_prove(transcript, role, expected);
	return sodium_memcmp(expected, proof, PROOF_BYTES) == 0;
}
