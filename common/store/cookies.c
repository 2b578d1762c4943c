/* SipHash, keyed with the store's id. */
#include "common/store/cookies.h"

#include <endian.h>
#include <sodium.h>
#include <string.h>

uint64_t cookie_of_name(const uint8_t store_id[STORE_ID_BYTES], const char *name)
{
	uint64_t hash;

	crypto_shorthash((uint8_t *)&hash, (const uint8_t *)name, strlen(name), store_id);
	return MAX(le64toh(hash) >> 1, FIRST_COOKIE);
}
