/* Where a file's bytes live. Pure; safe on any thread. */
#pragma once

#include "layout/base.h"

#define STRIP_BYTES_UNIT (4 * KIB)
#define STRIP_BYTES_MAX GIB
#define STRIP_BYTES_DEFAULT MIB

enum striping_kind {
	STRIPING_ROUND_ROBIN = 1,
};

/* Object i lives on target (first_target + i) % ring_size. */
struct striping {
	uint32_t kind;
	uint32_t object_count;
	uint32_t first_target;
	uint32_t ring_size; /* the store's number of targets when the layout was made */
	uint64_t strip_bytes;
};

struct placement {
	uint32_t object; /* index in the layout's list of targets */
	uint64_t object_offset;
	uint64_t run_bytes; /* from here to where the next object takes over; never 0 */
};

bool strip_bytes_valid(uint64_t strip_bytes);

/* Vets a layout from the wire or the disk. Returns 0, or -EINVAL if a field is out of range. The
 * other functions need a layout that has passed, and file offsets up to FILE_BYTES_MAX. */
MUST_CHECK int striping_check(const struct striping *striping);

uint32_t striping_target(const struct striping *striping, uint32_t object);

/* The inverse of striping_target(); object_count or more if the target holds none of the file. */
uint32_t striping_object_on(const struct striping *striping, uint32_t target);

struct placement striping_locate(const struct striping *striping, uint64_t file_offset);

/* The inverse of striping_locate(). Stops at FILE_BYTES_MAX. */
uint64_t striping_file_offset(const struct striping *striping, uint32_t object,
			      uint64_t object_offset);

/* The least size of a file of which an object has this length. */
uint64_t striping_file_size(const struct striping *striping, uint32_t object, uint64_t length);

/* How many of an object's bytes lie below file_offset. */
uint64_t striping_bytes_below(const struct striping *striping, uint32_t object,
			      uint64_t file_offset);

/* How many objects, counted from the first, hold the bytes below file_offset. */
uint32_t striping_objects_below(const struct striping *striping, uint64_t file_offset);
