/* genarray XML FILE: four ranks write the arrays of genarray.xml through ADIOS 1, in three steps.
 * Each cell holds its index in its global array. */
#include <adios.h>
#include <mpi.h>

enum {
	OWN_ROWS = 30,
	OWN_COLUMNS = 50,
	LAYERS = 4,
	STEPS = 3
};
enum {
	ROWS = 2 * OWN_ROWS,
	COLUMNS = 2 * OWN_COLUMNS
};

static int write_step(const char *name, int step, int rank)
{
	static int cells[LAYERS][OWN_ROWS][OWN_COLUMNS];
	int first_row = rank / 2 * OWN_ROWS, first_column = rank % 2 * OWN_COLUMNS;
	int64_t file;

	for (int layer = 0; layer < LAYERS; layer++) {
		for (int row = 0; row < OWN_ROWS; row++) {
			for (int column = 0; column < OWN_COLUMNS; column++)
				cells[layer][row][column] =
					(layer * ROWS + first_row + row) * COLUMNS + first_column +
					column;
		}
	}
	return adios_open(&file, "genarray", name, step ? "a" : "w", MPI_COMM_WORLD) ||
	       adios_write(file, "rows", &(int){ROWS}) ||
	       adios_write(file, "columns", &(int){COLUMNS}) ||
	       adios_write(file, "layers", &(int){LAYERS}) ||
	       adios_write(file, "own_rows", &(int){OWN_ROWS}) ||
	       adios_write(file, "own_columns", &(int){OWN_COLUMNS}) ||
	       adios_write(file, "first_row", &first_row) ||
	       adios_write(file, "first_column", &first_column) ||
	       adios_write(file, "history", cells[step]) ||
	       (step == 0 &&
		(adios_write(file, "plane", cells) || adios_write(file, "volume", cells))) ||
	       adios_close(file);
}

int main(int count, char **words)
{
	int rank;

	MPI_Init(&count, &words);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (count != 3 || adios_init(words[1], MPI_COMM_WORLD))
		return MPI_Abort(MPI_COMM_WORLD, 2);
	for (int step = 0; step < STEPS; step++) {
		if (write_step(words[2], step, rank))
			return MPI_Abort(MPI_COMM_WORLD, 1);
		MPI_Barrier(MPI_COMM_WORLD);
	}
	adios_finalize(rank);
	return MPI_Finalize();
}
