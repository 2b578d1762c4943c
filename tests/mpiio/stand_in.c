/* A serial program, or with -DLIBRARY its stand-in for MPI, which has no PMPI names. */
#include <stdio.h>

int MPI_Wait(int *request, int *status);
int MPI_File_open(int comm, const char *name, int amode, int info, FILE **file);

#ifdef LIBRARY
int MPI_Wait(int *request, int *status)
{
	*status = *request + 1;
	return 0;
}

int MPI_File_open(int comm, const char *name, int amode, int info, FILE **file)
{
	*file = fopen(name, "w");
	return comm + amode + info;
}
#else
int main(int argc, char **argv)
{
	FILE *file = NULL;
	int status = 0, code = MPI_File_open(100, argv[argc - 1], 20, 3, &file);

	MPI_Wait(&(int){41}, &status);
	return fprintf(file, "%d %d", code, status) < 0 || fclose(file) != 0;
}
#endif
