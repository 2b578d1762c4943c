/* Collective calls of 32 ranks over 16 targets. A strip is a row, with a run of each rank. */
#include "rank_checks.h"

#include <stdint.h>

#define RANKS 32
#define RUN 64            /* numbers */
#define LITTLE (16 * RUN) /* a run for each target */
#define LARGE (64 * LITTLE)

static uint32_t data[LARGE], back[LARGE];

static void write_numbers(MPI_File file, int count)
{
	MPI_Status status;

	OK(MPI_File_write_at_all(file, 0, data, count, MPI_UINT32_T, &status));
	CHECK(bytes_of(&status) == 4 * count);
}

static void write_and_read(MPI_File file, int count)
{
	MPI_Status status;

	write_numbers(file, count);
	memset(back, 0, sizeof(back));
	OK(MPI_File_read_at_all(file, 0, back, count, MPI_UINT32_T, &status));
	CHECK(bytes_of(&status) == 4 * count && memcmp(data, back, 4 * count) == 0);
}

/* Each number is its own place in the file. */
static void each_kind(const char *path)
{
	MPI_Datatype run, column;
	MPI_File file;
	MPI_Info info;
	int rank;

	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int i = 0; i < LARGE; i++)
		data[i] = (i / RUN * RANKS + rank) * RUN + i % RUN;
	MPI_Info_create(&info);
	MPI_Info_set(info, "striping_unit", "8192");
	MPI_Type_contiguous(RUN, MPI_UINT32_T, &run);
	MPI_Type_create_resized(run, 0, 4 * RUN * RANKS, &column);
	MPI_Type_commit(&column);
	OK(MPI_File_open(MPI_COMM_WORLD, path, CREATE, info, &file));
	OK(MPI_File_set_view(file, 4 * RUN * rank, MPI_UINT32_T, column, "native", info));

	write_and_read(file, LITTLE);
	write_and_read(file, LARGE);
	write_and_read(file, rank == 5 ? LITTLE : 0);
	write_and_read(file, RUN);
	for (int call = 0; call < 7; call++)
		write_numbers(file, call < 4 ? 0 : LITTLE);
	OK(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {CASE(each_kind)};

	return run_case(cases, COUNT_OF(cases), argc, argv);
}
