/* Stands in for a simulation: writes a parallel HDF5 checkpoint, or reads one back and checks it.
 * INPUT is a text file with the number of fields. It is plain HDF5.
 *
 *   h5pcc -shlib checkpoint.c -o checkpoint
 *   weft run mpirun ./checkpoint write|read INPUT FILE
 */
#include <hdf5.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROWS 2048
#define COLUMNS 64 /* for each rank */

static int rank, ranks;
static double cells[ROWS][COLUMNS];

static hid_t check(hid_t result, const char *action)
{
	if (result < 0) {
		fprintf(stderr, "checkpoint: rank %d cannot %s\n", rank, action);
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
	return result;
}

static long read_field_count(const char *path)
{
	char line[32] = "";
	FILE *input = fopen(path, "r");

	check(input && fgets(line, sizeof(line), input) ? 0 : -1, "read the input");
	if (input)
		fclose(input);
	return strtol(line, NULL, 10);
}

static double value_at(long field, int row, int column)
{
	return ((double)field * ROWS + row) * ranks * COLUMNS + rank * COLUMNS + column;
}

/* Each rank has a block of columns of every field. */
static void move_field(hid_t file, long field, bool writes)
{
	const hsize_t whole[] = {ROWS, (hsize_t)ranks * COLUMNS}, own[] = {ROWS, COLUMNS};
	const hsize_t corner[] = {0, (hsize_t)rank * COLUMNS};
	hid_t in_file = H5Screate_simple(2, whole, NULL),
	      in_memory = H5Screate_simple(2, own, NULL);
	hid_t transfer = H5Pcreate(H5P_DATASET_XFER), type = H5T_NATIVE_DOUBLE;
	char name[32];

	snprintf(name, sizeof(name), "field-%ld", field);
	hid_t set = writes ? H5Dcreate2(file, name, type, in_file, H5P_DEFAULT, H5P_DEFAULT,
					H5P_DEFAULT)
			   : H5Dopen2(file, name, H5P_DEFAULT);
	H5Sselect_hyperslab(in_file, H5S_SELECT_SET, corner, NULL, own, NULL);
	H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
	if (writes)
		check(H5Dwrite(set, type, in_memory, in_file, transfer, cells), "write a field");
	else
		check(H5Dread(set, type, in_memory, in_file, transfer, cells), "read a field");
	H5Dclose(set);
	H5Pclose(transfer);
	H5Sclose(in_memory);
	H5Sclose(in_file);
}

static void write_field(hid_t file, long field)
{
	for (int row = 0; row < ROWS; row++)
		for (int column = 0; column < COLUMNS; column++)
			cells[row][column] = value_at(field, row, column);
	move_field(file, field, true);
}

static void verify_field(hid_t file, long field)
{
	move_field(file, field, false);
	for (int row = 0; row < ROWS; row++)
		for (int column = 0; column < COLUMNS; column++)
			check(cells[row][column] == value_at(field, row, column) ? 0 : -1,
			      "find the values that were written");
}

int main(int argc, char **argv)
{
	if (argc != 4 || (strcmp(argv[1], "write") != 0 && strcmp(argv[1], "read") != 0)) {
		fprintf(stderr, "usage: %s write|read INPUT FILE\n", argv[0]);
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);

	bool writes = strcmp(argv[1], "write") == 0;
	long fields = read_field_count(argv[2]);
	hid_t access = H5Pcreate(H5P_FILE_ACCESS);

	H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
	hid_t file = writes ? H5Fcreate(argv[3], H5F_ACC_TRUNC, H5P_DEFAULT, access)
			    : H5Fopen(argv[3], H5F_ACC_RDONLY, access);
	check(file, "open the checkpoint");
	for (long field = 0; field < fields; field++)
		(writes ? write_field : verify_field)(file, field);
	check(H5Fclose(file), "close the checkpoint");
	H5Pclose(access);
	if (rank == 0)
		printf("%s %ld fields on %d ranks\n", writes ? "Wrote" : "Verified", fields, ranks);
	MPI_Finalize();
	return 0;
}
