/* The numbers that MPI's predefined types consist of, in memory and in external32. */
#pragma once

#include "engine/base.h"

enum encoding {
	ENCODING_SAME_BITS, /* only the order of the bytes differs */
	ENCODING_SIGNED,    /* an integer that is narrower in the file */
	ENCODING_UNSIGNED,
	ENCODING_LONG_DOUBLE, /* IEEE quadruple precision in the file */
};

struct number {
	enum encoding encoding;
	uint32_t native_bytes;
	uint32_t external_bytes;
};

/* A predefined type: count numbers, and in a pair such as MPI_DOUBLE_INT, then an int. */
struct predefined {
	struct number number;
	uint32_t count;
	uint32_t int_offset; /* in memory; 0 if there is none */
};

extern const struct number number_int;

/* The type must be predefined and not empty. */
struct predefined number_describe(MPI_Datatype datatype, int combiner);

/* Convert count numbers between packed buffers. Encoding fails if a value does not fit. These two
 * make no MPI calls. */
int number_encode(const struct number *number, uint64_t count, const char *native, char *external);
void number_decode(const struct number *number, uint64_t count, const char *external, char *native);
