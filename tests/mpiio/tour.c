/* tour FILE...: uses the files at once, in the ways that a preloaded library could disturb. Rank 0
 * prints what it saw of each, on lines that start with the file's place among the arguments. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define FILES_MAX 4
#define CELLS 100

static int rank, ranks, count, cells[CELLS];
static MPI_File files[FILES_MAX];

static void report(int index, const char *what, long long value)
{
	if (rank == 0)
		printf("%d %s: %lld\n", index, what, value);
}

static int class_of(int code)
{
	MPI_Error_class(code, &code);
	return code;
}

static void use_shared_pointer(int index)
{
	MPI_Offset position;

	MPI_File_write_ordered(files[index], cells, CELLS, MPI_INT, MPI_STATUS_IGNORE);
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == ranks - 1)
		MPI_File_write_shared(files[index], cells, 7, MPI_INT, MPI_STATUS_IGNORE);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_File_get_position_shared(files[index], &position);
	report(index, "shared pointer", position);
}

/* One wait has a request of each file, and two of a message. */
static void write_without_blocking(void)
{
	MPI_Request requests[FILES_MAX + 2];
	MPI_Status statuses[FILES_MAX + 2];
	MPI_Offset offset = (MPI_Offset)sizeof(cells) * (ranks + 1 + rank);
	int received, written;

	for (int i = 0; i < count; i++)
		MPI_File_iwrite_at(files[i], offset, cells, CELLS, MPI_INT, &requests[i]);
	MPI_Irecv(&received, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[count]);
	MPI_Isend(&rank, 1, MPI_INT, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD,
		  &requests[count + 1]);
	/* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no calls on files */
	MPI_Waitall(count + 2, requests, statuses);
	for (int i = 0; i < count; i++) {
		MPI_Get_count(&statuses[i], MPI_INT, &written);
		report(i, "written beside a message", written + received);
	}
}

static void use_scratch_file(int index, const char *name)
{
	char scratch[4096];
	MPI_File file;

	snprintf(scratch, sizeof(scratch), "%s-scratch", name);
	MPI_File_open(MPI_COMM_WORLD, scratch,
		      MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
		      &file);
	MPI_File_write_ordered(file, cells, CELLS, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_close(&file);
	MPI_Barrier(MPI_COMM_WORLD);
	report(index, "scratch file is left", access(scratch, F_OK) == 0);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
	report(index, "opening it again",
	       class_of(MPI_File_open(MPI_COMM_WORLD, scratch, MPI_MODE_RDONLY, MPI_INFO_NULL,
				      &file)));
	report(index, "deleting it again", class_of(MPI_File_delete(scratch, MPI_INFO_NULL)));
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
}

/* Their number tells ompio, ROMIO and Weft apart. */
static void count_hints(int index)
{
	MPI_Info info;
	int keys;

	MPI_File_get_info(files[index], &info);
	MPI_Info_get_nkeys(info, &keys);
	MPI_Info_free(&info);
	report(index, "hints", keys);
}

int main(int argc, char **argv)
{
	count = argc - 1;
	if (count < 1 || count > FILES_MAX)
		return 2;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	for (int i = 0; i < CELLS; i++)
		cells[i] = rank * CELLS + i;
	for (int i = 0; i < count; i++) {
		MPI_File_open(MPI_COMM_WORLD, argv[i + 1], MPI_MODE_CREATE | MPI_MODE_RDWR,
			      MPI_INFO_NULL, &files[i]);
		use_shared_pointer(i);
	}
	write_without_blocking();
	for (int i = 0; i < count; i++) {
		use_scratch_file(i, argv[i + 1]);
		count_hints(i);
		MPI_File_close(&files[i]);
	}
	MPI_Finalize();
	return 0;
}
