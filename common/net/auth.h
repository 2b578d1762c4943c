/* Proving knowledge of the store's key, or of a ticket's secret, without sending it. */
#pragma once

#include "layout/wire/messages.h"

#define SECRET_BYTES 32

enum auth_role {
	AUTH_CALLER = 'c',
	AUTH_DAEMON = 'd',
};

/* Call before the rest. Returns 0, or -EIO with a failure(). */
MUST_CHECK int auth_init(void);

/* Never 0. */
uint64_t random_id(void);

/* The secret that goes with a grant: the key itself if the grant is empty. */
void auth_secret(const uint8_t key[SECRET_BYTES], struct grant grant, uint8_t secret[SECRET_BYTES]);

/* What both sides of a handshake know. */
struct transcript {
	const uint8_t *secret;
	struct blob hello; /* the body of the HELLO, with the caller's nonce in it */
	const uint8_t *daemon_nonce;
};

void auth_prove(struct transcript transcript, enum auth_role role, uint8_t proof[PROOF_BYTES]);
bool auth_verify(struct transcript transcript, enum auth_role role,
		 const uint8_t proof[PROOF_BYTES]);
