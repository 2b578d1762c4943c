/* A copier reads and writes any file that the store's owner may, which is more than the store's key
 * gives. So it takes orders only from files that this user owns, and from requests signed with the
 * key in one. Functions return 0 or a negative errno with a failure(). */
#pragma once

#include "common/store/store.h"
#include "layout/codec.h"

#define OWNER_SIGNATURE_BYTES 32

struct owner_key {
	uint8_t bytes[32];
};

/* Fails with -EPERM unless this process's user owns the store. */
MUST_CHECK int owner_check(const struct store *store);

/* Like file_read(), for a file that this process's user must own. */
MUST_CHECK ssize_t owner_file_read(const char *path, char *text, size_t capacity);

/* Makes the key if the store has none yet, and reads it. */
MUST_CHECK int owner_key_ensure(const struct store *store, struct owner_key *key);
MUST_CHECK int owner_key_read(const struct store *store, struct owner_key *key);

void owner_key_sign(const struct owner_key *key, struct blob message,
		    uint8_t signature[OWNER_SIGNATURE_BYTES]);
