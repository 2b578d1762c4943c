/* Describes predefined types, and converts their numbers to and from external32. MPI_Pack_external
 * will not do: it cannot run on a background thread, nor on part of a datatype. */
#include "engine/types/number.h"

#include "engine/error.h"

#include <endian.h>
#include <float.h>
#include <string.h>

#if LDBL_MANT_DIG == 113
typedef long double quadruple;
#else
typedef __float128 quadruple;
#endif

const struct number number_int = {ENCODING_SAME_BITS, sizeof(int), sizeof(int)};

/* Every predefined type that is not one number of the same size in both representations. */
static const struct special {
	MPI_Datatype datatype;
	uint32_t count;
	enum encoding encoding;
	uint32_t external_bytes; /* 0 if as in memory */
	bool then_int;
} specials[] = {
	{MPI_LONG, 1, ENCODING_SIGNED, 4},
	{MPI_UNSIGNED_LONG, 1, ENCODING_UNSIGNED, 4},
	{MPI_WCHAR, 1, ENCODING_UNSIGNED, 2},
	{MPI_LONG_DOUBLE, 1, ENCODING_LONG_DOUBLE, 16},
	{MPI_C_LONG_DOUBLE_COMPLEX, 2, ENCODING_LONG_DOUBLE, 16},
	{MPI_CXX_LONG_DOUBLE_COMPLEX, 2, ENCODING_LONG_DOUBLE, 16},
	{MPI_C_FLOAT_COMPLEX, 2},
	{MPI_C_DOUBLE_COMPLEX, 2},
	{MPI_CXX_FLOAT_COMPLEX, 2},
	{MPI_CXX_DOUBLE_COMPLEX, 2},
	{MPI_COMPLEX, 2},
	{MPI_DOUBLE_COMPLEX, 2},
#ifdef MPI_COMPLEX8
	{MPI_COMPLEX8, 2},
#endif
#ifdef MPI_COMPLEX16
	{MPI_COMPLEX16, 2},
#endif
#ifdef MPI_COMPLEX32
	{MPI_COMPLEX32, 2},
#endif
#ifdef MPI_2COMPLEX
	{MPI_2COMPLEX, 4},
	{MPI_2DOUBLE_COMPLEX, 4},
#endif
	{MPI_2INT, 2},
	{MPI_2INTEGER, 2},
	{MPI_2REAL, 2},
	{MPI_2DOUBLE_PRECISION, 2},
	{MPI_SHORT_INT, 1, .then_int = true},
	{MPI_FLOAT_INT, 1, .then_int = true},
	{MPI_DOUBLE_INT, 1, .then_int = true},
	{MPI_LONG_INT, 1, ENCODING_SIGNED, 4, true},
	{MPI_LONG_DOUBLE_INT, 1, ENCODING_LONG_DOUBLE, 16, true},
};

static struct special find_special(MPI_Datatype datatype, int combiner, uint32_t bytes)
{
	uint32_t count = combiner == MPI_COMBINER_F90_COMPLEX ? 2 : 1;

	for (size_t i = 0; i < COUNT_OF(specials); i++) {
		if (specials[i].datatype == datatype)
			return specials[i];
	}
	if ((combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX) &&
	    bytes / count > sizeof(double))
		return (struct special){datatype, count, ENCODING_LONG_DOUBLE, 16};
	return (struct special){datatype, count};
}

struct predefined number_describe(MPI_Datatype datatype, int combiner)
{
	MPI_Aint lower_bound, extent;
	int bytes;

	PMPI_Type_size(datatype, &bytes);
	PMPI_Type_get_true_extent(datatype, &lower_bound, &extent);

	struct special special = find_special(datatype, combiner, (uint32_t)bytes);
	uint32_t native_bytes = (bytes - (special.then_int ? sizeof(int) : 0)) / special.count;
	struct number number = {special.encoding, native_bytes,
				special.external_bytes ? special.external_bytes : native_bytes};

	if (number.encoding != ENCODING_LONG_DOUBLE && number.external_bytes == native_bytes)
		number.encoding = ENCODING_SAME_BITS;
	return (struct predefined){number, special.count,
				   special.then_int ? extent - sizeof(int) : 0};
}

/* Copies one number from this machine's byte order to the big-endian one, or back. */
static inline void reorder(char *to, const void *from, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		to[i] = ((const char *)from)[BYTE_ORDER == BIG_ENDIAN ? i : bytes - 1 - i];
}

static void reorder_all(char *to, const char *from, size_t bytes, uint64_t count)
{
	const char *end = from + count * bytes;
	uint32_t word;
	uint64_t long_word;

	for (; bytes == sizeof(word) && from < end; from += bytes, to += bytes) {
		memcpy(&word, from, sizeof(word));
		memcpy(to, &(uint32_t){htobe32(word)}, sizeof(word));
	}
	for (; bytes == sizeof(long_word) && from < end; from += bytes, to += bytes) {
		memcpy(&long_word, from, sizeof(long_word));
		memcpy(to, &(uint64_t){htobe64(long_word)}, sizeof(long_word));
	}
	for (; from < end; from += bytes, to += bytes)
		reorder(to, from, bytes);
}

/* The byte that widens a big-endian integer without changing its value. */
static char extension(const struct number *number, const char *external)
{
	return number->encoding == ENCODING_SIGNED && (external[0] & 0x80) ? (char)0xff : 0;
}

static bool encode_one(const struct number *number, const char *native, char *external)
{
	if (number->encoding == ENCODING_LONG_DOUBLE) {
		long double value;

		memcpy(&value, native, sizeof(value));
		reorder(external, &(quadruple){value}, sizeof(quadruple));
		return true;
	}

	char wide[sizeof(uint64_t)] = {0};
	size_t dropped = number->native_bytes - number->external_bytes;

	reorder(wide, native, number->native_bytes);
	memcpy(external, wide + dropped, number->external_bytes);
	for (size_t i = 0; i < dropped; i++) {
		if (wide[i] != extension(number, external))
			return false;
	}
	return true;
}

static void decode_one(const struct number *number, const char *external, char *native)
{
	if (number->encoding == ENCODING_LONG_DOUBLE) {
		quadruple value;

		reorder((char *)&value, external, sizeof(value));
		memcpy(native, &(long double){(long double)value}, sizeof(long double));
		return;
	}

	char wide[sizeof(uint64_t)];

	memset(wide, extension(number, external), sizeof(wide));
	memcpy(wide + number->native_bytes - number->external_bytes, external,
	       number->external_bytes);
	reorder(native, wide, number->native_bytes);
}

int number_encode(const struct number *number, uint64_t count, const char *native, char *external)
{
	if (number->encoding == ENCODING_SAME_BITS) {
		reorder_all(external, native, number->native_bytes, count);
		return MPI_SUCCESS;
	}
	for (uint64_t i = 0; i < count; i++) {
		if (!encode_one(number, native + i * number->native_bytes,
				external + i * number->external_bytes))
			return error_set(MPI_ERR_CONVERSION,
					 "a value does not fit its %u bytes in external32",
					 number->external_bytes);
	}
	return MPI_SUCCESS;
}

void number_decode(const struct number *number, uint64_t count, const char *external, char *native)
{
	if (number->encoding == ENCODING_SAME_BITS) {
		reorder_all(native, external, number->native_bytes, count);
		return;
	}
	for (uint64_t i = 0; i < count; i++)
		decode_one(number, external + i * number->external_bytes,
			   native + i * number->native_bytes);
}
