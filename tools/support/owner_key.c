/* Proof that an order comes from the store's owner. */
#include "tools/support/owner_key.h"

#include "common/base/failure.h"
#include "common/base/files.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEY_DIGITS (2 * sizeof(struct owner_key))

int owner_check(const struct store *store)
{
	char path[PATH_MAX];
	struct stat key;
	int error = path_format(path, "%s/key", store->path);

	if (!error && stat(path, &key) != 0)
		error = path_failure("find", path);
	if (error || key.st_uid == geteuid())
		return error;
	return failure(-EPERM, "the hosts of %s copy only for its owner, user %u", store->path,
		       key.st_uid);
}

ssize_t owner_file_read(const char *path, char *text, size_t capacity)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat file;
	ssize_t bytes = fd < 0 || fstat(fd, &file) != 0 ? -1 : read(fd, text, capacity - 1);

	if (bytes < 0)
		bytes = path_failure("read", path);
	else if (file.st_uid != geteuid())
		bytes = failure(-EPERM, "%s belongs to another user", path);
	else if (bytes != file.st_size)
		bytes = failure(-EFBIG, "%s is too long", path);
	text[MAX(bytes, 0)] = '\0';
	if (fd >= 0)
		close(fd);
	return bytes;
}

int owner_key_read(const struct store *store, struct owner_key *key)
{
	char path[PATH_MAX], digits[KEY_DIGITS + 2];
	int error = path_format(path, "%s/" STORE_OWNER_KEY, store->path);
	ssize_t bytes = error ? error : owner_file_read(path, digits, sizeof(digits));

	if (bytes < 0)
		return (int)bytes;
	if ((size_t)bytes < KEY_DIGITS ||
	    sodium_hex2bin(key->bytes, sizeof(key->bytes), digits, KEY_DIGITS, NULL, NULL, NULL))
		return failure(-EINVAL, "%s is damaged; remove it", path);
	return 0;
}

/* A link never replaces the key that another command has just made. */
int owner_key_ensure(const struct store *store, struct owner_key *key)
{
	char path[PATH_MAX], draft[PATH_MAX], digits[KEY_DIGITS + 1];
	int error = owner_check(store);

	if (!error)
		error = owner_key_read(store, key);
	if (error != -ENOENT)
		return error;
	randombytes_buf(key, sizeof(*key));
	sodium_bin2hex(digits, sizeof(digits), key->bytes, sizeof(key->bytes));
	error = path_format(path, "%s/" STORE_OWNER_KEY, store->path);
	if (!error)
		error = path_format(draft, "%s.%08x", path, randombytes_random());
	if (!error)
		error = file_replace(draft, digits, 0600);
	if (error)
		return error;
	if (link(draft, path) != 0 && errno != EEXIST)
		error = path_failure("create", path);
	unlink(draft);
	return error ? error : owner_key_read(store, key);
}

void owner_key_sign(const struct owner_key *key, struct blob message,
		    uint8_t signature[OWNER_SIGNATURE_BYTES])
{
	crypto_generichash(signature, OWNER_SIGNATURE_BYTES, message.data, message.bytes,
			   key->bytes, sizeof(key->bytes));
}
