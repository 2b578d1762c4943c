/* MPI 4's large-count calls and constructors. For one rank. */
#include "rank_checks.h"

#include <stdlib.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows none of these calls */

#define SPAN 256 /* ints, which hold any of the types below */
#define COUNTS(...) ((const MPI_Count[]){__VA_ARGS__})
#define INTS(...) ((const int[]){__VA_ARGS__})
#define TYPE_COUNT 12

static MPI_File file;
static MPI_Request request;
static MPI_Status status;
static int written[3], found[3];

static void rewind_pointers(void)
{
	CHECK(bytes_of(&status) == sizeof(written));
	memset(&status, 0, sizeof(status));
	OK(MPI_File_seek(file, 0, MPI_SEEK_SET));
	OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
}

static void check_round_trip(void)
{
	rewind_pointers();
	CHECK(memcmp(found, written, sizeof(written)) == 0);
	written[2]++;
}

#define BLOCKING(name, data, ...) OK(MPI_File_##name##_c(__VA_ARGS__, data, 3, MPI_INT, &status))
#define NONBLOCKING(name, data, ...)                                       \
	OK(MPI_File_i##name##_c(__VA_ARGS__, data, 3, MPI_INT, &request)); \
	OK(MPI_Wait(&request, &status))
#define SPLIT(name, data, ...)                                        \
	OK(MPI_File_##name##_begin_c(__VA_ARGS__, data, 3, MPI_INT)); \
	OK(MPI_File_##name##_end(file, data, &status))
#define BOTH_WAYS(manner, suffix, ...)               \
	manner(write##suffix, written, __VA_ARGS__); \
	rewind_pointers();                           \
	manner(read##suffix, found, __VA_ARGS__);    \
	check_round_trip()

static void every_call(const char *path)
{
	MPI_Count extent;

	file = open_file(path, CREATE);
	written[0] = 1;
	BOTH_WAYS(BLOCKING, , file);
	BOTH_WAYS(BLOCKING, _all, file);
	BOTH_WAYS(BLOCKING, _at, file, 8);
	BOTH_WAYS(BLOCKING, _at_all, file, 8);
	BOTH_WAYS(BLOCKING, _shared, file);
	BOTH_WAYS(BLOCKING, _ordered, file);
	BOTH_WAYS(NONBLOCKING, , file);
	BOTH_WAYS(NONBLOCKING, _all, file);
	BOTH_WAYS(NONBLOCKING, _at, file, 8);
	BOTH_WAYS(NONBLOCKING, _at_all, file, 8);
	BOTH_WAYS(NONBLOCKING, _shared, file);
	BOTH_WAYS(SPLIT, _all, file);
	BOTH_WAYS(SPLIT, _at_all, file, 8);
	BOTH_WAYS(SPLIT, _ordered, file);
	OK(MPI_File_get_type_extent_c(file, MPI_DOUBLE, &extent));
	CHECK(extent == sizeof(double));
	/* Its low 32 bits are a valid count. */
	FAILS(MPI_File_write_c(file, written, 1 - (1LL << 32), MPI_INT, &status), MPI_ERR_COUNT);
	OK(MPI_File_close(&file));
}

static void make_types(MPI_Datatype types[TYPE_COUNT])
{
	MPI_Type_contiguous_c(5, MPI_INT, &types[0]);
	MPI_Type_vector_c(3, 2, 5, MPI_INT, &types[1]);
	MPI_Type_create_hvector_c(3, 2, 28, MPI_INT, &types[2]);
	MPI_Type_indexed_c(3, COUNTS(2, 1, 3), COUNTS(1, 5, 9), MPI_INT, &types[3]);
	MPI_Type_create_hindexed_c(2, COUNTS(3, 1), COUNTS(8, 40), MPI_INT, &types[4]);
	MPI_Type_create_indexed_block_c(3, 2, COUNTS(1, 4, 11), MPI_INT, &types[5]);
	MPI_Type_create_hindexed_block_c(2, 3, COUNTS(4, 32), MPI_INT, &types[6]);
	MPI_Type_create_struct_c(2, COUNTS(3, 1), COUNTS(4, 24),
				 (MPI_Datatype[]){MPI_INT, types[1]}, &types[7]);
	MPI_Type_create_subarray_c(2, COUNTS(6, 7), COUNTS(2, 3), COUNTS(1, 4), MPI_ORDER_FORTRAN,
				   MPI_INT, &types[8]);
	MPI_Type_create_darray_c(
		6, 4, 2, COUNTS(7, 11), INTS(MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC),
		INTS(MPI_DISTRIBUTE_DFLT_DARG, 2), INTS(2, 3), MPI_ORDER_C, MPI_INT, &types[9]);
	MPI_Type_create_resized_c(types[1], 0, 80, &types[10]);
	MPI_Type_dup(types[10], &types[11]);
}

/* Two tiles of it, first as a view and then in memory, against MPI_Pack and MPI_Unpack. */
static void check_type(MPI_Datatype type)
{
	int numbers[SPAN], packed[SPAN], expected[SPAN] = {0}, stored[SPAN] = {0}, bytes = 0;
	MPI_Datatype etype, copy;

	for (int i = 0; i < SPAN; i++)
		numbers[i] = i + 1;
	MPI_Pack(numbers, 2, type, packed, sizeof(packed), &bytes, MPI_COMM_SELF);
	MPI_Unpack(packed, bytes, &(int){0}, expected, 2, type, MPI_COMM_SELF);

	OK(MPI_File_set_size(file, 0));
	OK(MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL));
	OK(MPI_File_get_view(file, &(MPI_Offset){0}, &etype, &copy,
			     (char[MPI_MAX_DATAREP_STRING]){0}));
	OK(MPI_File_set_view(file, 0, etype, copy, "native", MPI_INFO_NULL));
	MPI_Type_free(&copy);
	OK(MPI_File_write(file, packed, bytes / (int)sizeof(int), MPI_INT, &status));
	OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
	OK(MPI_File_read(file, stored, SPAN, MPI_INT, &status));
	CHECK(memcmp(stored, expected, sizeof(stored)) == 0);

	OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL));
	OK(MPI_File_write_at(file, 0, numbers, 2, type, &status));
	OK(MPI_File_read_at(file, 0, stored, bytes / (int)sizeof(int), MPI_INT, &status));
	CHECK(memcmp(stored, packed, bytes) == 0);
}

static void every_constructor(const char *path)
{
	MPI_Datatype types[TYPE_COUNT];

	file = open_file(path, CREATE);
	make_types(types);
	for (int i = 0; i < TYPE_COUNT; i++) {
		fprintf(stderr, "type %d\n", i);
		MPI_Type_commit(&types[i]);
		check_type(types[i]);
		MPI_Type_free(&types[i]);
	}
	OK(MPI_File_close(&file));
}

static void numbers_beyond_an_int(const char *path)
{
	const MPI_Count count = (1LL << 32) + 3, stride = (1LL << 31) + 5;
	MPI_Datatype type;
	MPI_Offset offset;

	file = open_file(path, CREATE);
	MPI_Type_create_subarray_c(2, COUNTS(2, count), COUNTS(1, 2), COUNTS(1, stride),
				   MPI_ORDER_C, MPI_BYTE, &type);
	MPI_Type_commit(&type);
	OK(MPI_File_set_view(file, 0, MPI_BYTE, type, "native", MPI_INFO_NULL));
	OK(MPI_File_get_byte_offset(file, 3, &offset));
	CHECK(offset == 3 * count + stride + 1);
	MPI_Type_free(&type);
	OK(MPI_File_close(&file));
}

static void huge_count(const char *path)
{
	const MPI_Count count = (1LL << 31) + 8;
	char *data = calloc(count, 1), end[16]; /* pages that are never written take no memory */

	CHECK(data != NULL);
	memset(data + count - 8, 'z', 8);
	file = open_file(path, CREATE | MPI_MODE_DELETE_ON_CLOSE);
	OK(MPI_File_iwrite_c(file, data, count, MPI_BYTE, &request));
	OK(MPI_Wait(&request, &status));
	CHECK(bytes_of(&status) == count);
	OK(MPI_File_read_at(file, count - 8, end, sizeof(end), MPI_BYTE, &status));
	CHECK(bytes_of(&status) == 8 && memcmp(end, "zzzzzzzz", 8) == 0);
	OK(MPI_File_close(&file));
	free(data);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(every_call),
		CASE(every_constructor),
		CASE(numbers_beyond_an_int),
		CASE(huge_count),
	};

	return run_case(cases, COUNT_OF(cases), argc, argv);
}
