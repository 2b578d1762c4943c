/* Linked ahead of an MPI library, makes it pass for one that Weft does not know. */
#include <stdio.h>

int PMPI_Get_library_version(char *version, int *length);

int PMPI_Get_library_version(char *version, int *length)
{
	*length = sprintf(version, "Other MPI\t 7.1, of today\nwith details");
	return 0;
}
