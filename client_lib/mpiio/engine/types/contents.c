/* Decodes one level of an MPI datatype. */
#include "engine/types/contents.h"

#include "engine/error.h"

static bool combiner_is_predefined(int combiner)
{
	return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
	       combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
}

static void free_arrays(struct contents *contents)
{
	free(contents->integers);
	free(contents->addresses);
	free(contents->children);
}

int contents_init(struct contents *contents, MPI_Datatype datatype, unsigned depth)
{
	int integers, addresses, children;

	*contents = (struct contents){0};
	if (depth > CONTENTS_DEPTH_MAX)
		return error_set(MPI_ERR_TYPE, "a datatype has more than %d levels of constructors",
				 CONTENTS_DEPTH_MAX);
	PMPI_Type_get_envelope(datatype, &integers, &addresses, &children, &contents->combiner);
	if (combiner_is_predefined(contents->combiner))
		return MPI_SUCCESS;

	contents->integers = calloc((size_t)integers + 1, sizeof(int));
	contents->addresses = calloc((size_t)addresses + 1, sizeof(MPI_Aint));
	contents->children = calloc((size_t)children + 1, sizeof(MPI_Datatype));
	if (!contents->integers || !contents->addresses || !contents->children) {
		free_arrays(contents);
		return error_no_memory();
	}
	PMPI_Type_get_contents(datatype, integers, addresses, children, contents->integers,
			       contents->addresses, contents->children);
	contents->child_count = children;
	return MPI_SUCCESS;
}

void contents_fini(struct contents *contents)
{
	for (int i = 0; i < contents->child_count; i++)
		contents_free_handle(contents->children[i]);
	free_arrays(contents);
}

bool contents_is_predefined(MPI_Datatype datatype)
{
	int integers, addresses, children, combiner;

	PMPI_Type_get_envelope(datatype, &integers, &addresses, &children, &combiner);
	return combiner_is_predefined(combiner);
}

MPI_Datatype contents_copy_handle(MPI_Datatype datatype)
{
	MPI_Datatype copy = datatype;
	int integers, addresses, children, combiner;

	PMPI_Type_get_envelope(datatype, &integers, &addresses, &children, &combiner);
	if (combiner_is_predefined(combiner))
		return datatype;

	/* Copies of copies would nest ever deeper in a program that saves and restores its view. */
	if (combiner == MPI_COMBINER_DUP)
		PMPI_Type_get_contents(datatype, 0, 0, 1, NULL, NULL, &copy);
	if (combiner != MPI_COMBINER_DUP || contents_is_predefined(copy))
		PMPI_Type_dup(copy, &copy);
	PMPI_Type_commit(&copy);
	return copy;
}

void contents_free_handle(MPI_Datatype datatype)
{
	if (!contents_is_predefined(datatype))
		PMPI_Type_free(&datatype);
}
