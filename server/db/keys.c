/* Builds keys. */
#include "server/db/keys.h"

#include <endian.h>
#include <string.h>

void key_append(struct key *key, const void *data, size_t bytes)
{
	assert(bytes <= sizeof(key->bytes) - key->length);
	memcpy(key->bytes + key->length, data, bytes);
	key->length += bytes;
}

struct key key_of(enum table table, uint64_t number)
{
	struct key key;

	key.length = 1;
	key.bytes[0] = (uint8_t)table;
	key_append(&key, &(uint64_t){htobe64(number)}, sizeof(number));
	return key;
}

struct key key_of_pair(enum table table, uint64_t first, uint64_t second)
{
	struct key key = key_of(table, first);

	key_append(&key, &(uint64_t){htobe64(second)}, sizeof(second));
	return key;
}

struct key key_after(struct key prefix)
{
	while (prefix.bytes[prefix.length - 1] == UINT8_MAX)
		prefix.length--;
	prefix.bytes[prefix.length - 1]++;
	return prefix;
}
