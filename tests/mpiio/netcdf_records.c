/* netcdf_records FILE: the ranks write columns of a fixed and a record variable through PnetCDF,
 * over whatever file was there, and each then checks all of both. */
#include <mpi.h>
#include <pnetcdf.h>
#include <stdio.h>

enum {
	RECORDS = 3,
	ROWS = 200,
	OWN_COLUMNS = 70,
	RANKS_MAX = 8
};

static int rank, columns;

static void check(int status)
{
	if (status == NC_NOERR)
		return;
	fprintf(stderr, "netcdf_records: %s\n", ncmpi_strerror(status));
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void write_file(const char *name)
{
	static int cells[RECORDS][ROWS][OWN_COLUMNS];
	int file, dimensions[3], fixed, growing, requests[RECORDS], statuses[RECORDS];
	MPI_Offset start[] = {0, 0, rank * OWN_COLUMNS}, count[] = {1, ROWS, OWN_COLUMNS};

	for (int row = 0; row < RECORDS * ROWS; row++) {
		for (int column = 0; column < OWN_COLUMNS; column++)
			cells[row / ROWS][row % ROWS][column] = row * columns + start[2] + column;
	}
	check(ncmpi_create(MPI_COMM_WORLD, name, NC_CLOBBER | NC_64BIT_DATA, MPI_INFO_NULL, &file));
	check(ncmpi_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
	check(ncmpi_def_dim(file, "row", ROWS, &dimensions[1]));
	check(ncmpi_def_dim(file, "column", columns, &dimensions[2]));
	check(ncmpi_def_var(file, "fixed", NC_INT, 2, dimensions + 1, &fixed));
	check(ncmpi_def_var(file, "growing", NC_INT, 3, dimensions, &growing));
	check(ncmpi_enddef(file));

	check(ncmpi_put_vara_int_all(file, fixed, start + 1, count + 1, cells[0][0]));
	for (start[0] = 0; start[0] < RECORDS; start[0]++)
		check(ncmpi_iput_vara_int(file, growing, start, count, cells[start[0]][0],
					  &requests[start[0]]));
	check(ncmpi_wait_all(file, RECORDS, requests, statuses));
	for (int record = 0; record < RECORDS; record++)
		check(statuses[record]);
	check(ncmpi_close(file));
}

static void check_variable(int file, const char *name, int cell_count)
{
	static int cells[RECORDS * ROWS * OWN_COLUMNS * RANKS_MAX];
	int variable;

	for (int i = 0; i < cell_count; i++)
		cells[i] = -1;
	check(ncmpi_inq_varid(file, name, &variable));
	check(ncmpi_get_var_int_all(file, variable, cells));
	for (int i = 0; i < cell_count; i++)
		check(cells[i] == i ? NC_NOERR : NC_EREAD);
}

int main(int count, char **words)
{
	int ranks, file;

	MPI_Init(&count, &words);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	check(count == 2 && ranks <= RANKS_MAX ? NC_NOERR : NC_EINVAL);
	columns = ranks * OWN_COLUMNS;

	write_file(words[1]);
	check(ncmpi_open(MPI_COMM_WORLD, words[1], NC_NOWRITE, MPI_INFO_NULL, &file));
	check_variable(file, "fixed", ROWS * columns);
	check_variable(file, "growing", RECORDS * ROWS * columns);
	check(ncmpi_close(file));
	return MPI_Finalize();
}
