/* The job that `weft doctor` compiles with the user's mpicc. Two ranks write alternate numbers of
 * a file, and each reads the other's. It prints only what went wrong. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define RANKS 2
#define COUNT 4096

static void check(int error, const char *call)
{
	char text[MPI_MAX_ERROR_STRING];
	int length;

	if (error == MPI_SUCCESS)
		return;
	MPI_Error_string(error, text, &length);
	fprintf(stderr, "%s failed: %s\n", call, text);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void use_share(MPI_File file, int rank, MPI_Datatype every_other)
{
	check(MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, every_other,
				"native", MPI_INFO_NULL),
	      "MPI_File_set_view");
}

int main(int argc, char **argv)
{
	static int numbers[COUNT];
	MPI_Datatype every_other;
	MPI_File file;
	int rank, ranks, wrong = 0;

	MPI_Init(&argc, &argv);
	dup2(STDOUT_FILENO, STDERR_FILENO); /* where the driver says why it steps aside */
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks != RANKS) {
		fputs("mpicc and mpirun belong to different MPIs; put one MPI first in PATH\n",
		      stderr);
		MPI_Finalize();
		return 1;
	}
	MPI_Type_vector(COUNT, 1, RANKS, MPI_INT, &every_other);
	MPI_Type_commit(&every_other);
	check(MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
			    &file),
	      "MPI_File_open");

	for (int i = 0; i < COUNT; i++)
		numbers[i] = i * RANKS + rank;
	use_share(file, rank, every_other);
	check(MPI_File_write_all(file, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE),
	      "MPI_File_write_all");
	check(MPI_File_sync(file), "MPI_File_sync");
	MPI_Barrier(MPI_COMM_WORLD);
	check(MPI_File_sync(file), "MPI_File_sync");

	use_share(file, 1 - rank, every_other);
	check(MPI_File_read_all(file, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE),
	      "MPI_File_read_all");
	for (int i = 0; i < COUNT; i++)
		wrong |= numbers[i] != i * RANKS + 1 - rank;
	if (wrong)
		fputs("the job read back other numbers than it wrote\n", stderr);
	check(MPI_File_close(&file), "MPI_File_close");
	MPI_Type_free(&every_other);
	MPI_Finalize();
	return wrong;
}
