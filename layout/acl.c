/* A value is a version and then entries, all little-endian. */
#include "layout/acl.h"

#include <endian.h>
#include <stddef.h>
#include <string.h>

#define VERSION 2
#define HEADER_BYTES sizeof(uint32_t)
#define NO_ID UINT32_MAX
#define RIGHTS_BITS 3
#define ALL_RIGHTS 7U

/* In the order that entries must have. */
enum tag {
	TAG_OWNER = 1,
	TAG_NAMED_USER = 2,
	TAG_GROUP = 4,
	TAG_NAMED_GROUP = 8,
	TAG_MASK = 16,
	TAG_OTHERS = 32,
};

#define NAMED_TAGS (TAG_NAMED_USER | TAG_NAMED_GROUP)
#define MODE_TAGS (TAG_OWNER | TAG_GROUP | TAG_OTHERS)

struct acl_entry {
	uint16_t tag;
	uint16_t rights;
	uint32_t id;
};

static size_t offset_of_entry(size_t index)
{
	return HEADER_BYTES + index * sizeof(struct acl_entry);
}

static size_t count_entries(struct blob acl)
{
	return (acl.bytes - HEADER_BYTES) / sizeof(struct acl_entry);
}

static struct acl_entry entry_at(struct blob acl, size_t index)
{
	struct acl_entry raw;

	memcpy(&raw, (const char *)acl.data + offset_of_entry(index), sizeof(raw));
	return (struct acl_entry){le16toh(raw.tag), le16toh(raw.rights), le32toh(raw.id)};
}

static bool has_header(struct blob value)
{
	return value.bytes >= HEADER_BYTES &&
	       memcmp(value.data, &(uint32_t){htole32(VERSION)}, HEADER_BYTES) == 0;
}

bool acl_is_empty(struct blob value)
{
	return value.bytes == 0 || (value.bytes == HEADER_BYTES && has_header(value));
}

static bool may_follow(struct acl_entry entry, unsigned previous_tag)
{
	if (__builtin_popcount(entry.tag) != 1 || entry.tag > TAG_OTHERS ||
	    entry.rights > ALL_RIGHTS)
		return false;
	if (entry.tag & NAMED_TAGS)
		return entry.tag >= previous_tag && entry.id != NO_ID;
	return entry.tag > previous_tag;
}

int acl_check(struct blob value)
{
	unsigned seen = 0, previous_tag = 0;

	if (value.bytes > ACL_BYTES_MAX)
		return -E2BIG;
	if (!has_header(value) || value.bytes != offset_of_entry(count_entries(value)))
		return -EINVAL;
	for (size_t i = 0; i < count_entries(value); i++) {
		struct acl_entry entry = entry_at(value, i);

		if (!may_follow(entry, previous_tag))
			return -EINVAL;
		previous_tag = entry.tag;
		seen |= entry.tag;
	}

	unsigned needed = MODE_TAGS | (seen & NAMED_TAGS ? TAG_MASK : 0);

	return (seen & needed) == needed ? 0 : -EINVAL;
}

bool acl_is_extended(struct blob acl)
{
	return count_entries(acl) > (size_t)__builtin_popcount(MODE_TAGS);
}

/* The entry behind a mode's lowest, middle or highest three bits. The middle ones are the mask's,
 * or without one the group's: either is the last but one. */
static size_t entry_of_digit(struct blob acl, unsigned digit)
{
	return digit == 2 ? 0 : count_entries(acl) - 1 - digit;
}

uint32_t acl_mode(struct blob acl)
{
	uint32_t mode = 0;

	for (unsigned digit = 0; digit < 3; digit++)
		mode |= (uint32_t)entry_at(acl, entry_of_digit(acl, digit)).rights
			<< (digit * RIGHTS_BITS);
	return mode;
}

uint32_t acl_mode_without(struct blob acl)
{
	size_t group = 0;

	while (entry_at(acl, group).tag != TAG_GROUP)
		group++;
	return acl_mode(acl) &
	       (S_IRWXU | (uint32_t)entry_at(acl, group).rights << RIGHTS_BITS | S_IRWXO);
}

void acl_take_mode(void *acl, size_t bytes, uint32_t mode)
{
	for (unsigned digit = 0; digit < 3; digit++) {
		char *entry = (char *)acl +
			      offset_of_entry(entry_of_digit((struct blob){acl, bytes}, digit));
		uint16_t rights = htole16((mode >> (digit * RIGHTS_BITS)) & ALL_RIGHTS);

		memcpy(entry + offsetof(struct acl_entry, rights), &rights, sizeof(rights));
	}
}
