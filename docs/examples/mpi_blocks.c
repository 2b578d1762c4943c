/* Writes a matrix that the ranks hold as blocks of columns, and reads it back as blocks of rows.
 * It is plain MPI. On a Weft mount, each call sends its view to the daemons in one request each.
 *
 *   mpicc mpi_blocks.c -o mpi_blocks
 *   weft run mpirun -n 4 ./mpi_blocks MOUNT/blocks.dat
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define BLOCK 512 /* the matrix has this many rows and columns for each rank */

static void use_block(MPI_File file, int edge, const int shape[2], const int corner[2])
{
	MPI_Datatype block;

	MPI_Type_create_subarray(2, (int[]){edge, edge}, shape, corner, MPI_ORDER_C, MPI_UNSIGNED,
				 &block);
	MPI_Type_commit(&block);
	MPI_File_set_view(file, 0, MPI_UNSIGNED, block, "native", MPI_INFO_NULL);
	MPI_Type_free(&block);
}

int main(int argc, char **argv)
{
	int rank, ranks, wrong = 0;
	MPI_File file;

	if (argc != 2) {
		fprintf(stderr, "usage: %s FILE\n", argv[0]);
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);

	int edge = BLOCK * ranks, count = BLOCK * edge;
	unsigned *cells = calloc(count, sizeof(*cells));

	if (!cells)
		return MPI_Abort(MPI_COMM_WORLD, 1);
	MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
		      &file);

	/* Each cell holds its own index in the matrix. */
	for (unsigned i = 0; i < (unsigned)count; i++)
		cells[i] = i / BLOCK * edge + rank * BLOCK + i % BLOCK;
	use_block(file, edge, (int[]){edge, BLOCK}, (int[]){0, rank * BLOCK});
	MPI_File_write_all(file, cells, count, MPI_UNSIGNED, MPI_STATUS_IGNORE);

	use_block(file, edge, (int[]){BLOCK, edge}, (int[]){rank * BLOCK, 0});
	MPI_File_read_all(file, cells, count, MPI_UNSIGNED, MPI_STATUS_IGNORE);
	for (unsigned i = 0; i < (unsigned)count; i++)
		wrong |= cells[i] != (unsigned)rank * count + i;

	MPI_File_close(&file);
	MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
	if (rank == 0)
		printf("%d ranks wrote a %d x %d matrix by columns and read it by rows: %s\n",
		       ranks, edge, edge, wrong ? "WRONG" : "all correct");
	free(cells);
	MPI_Finalize();
	return wrong;
}
