/* Decodes one level of an MPI datatype. */
#include "engine/types/contents.h"

#include "engine/error.h"

static bool combiner_is_predefined(int combiner)
{
	return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
	       combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
}

/* A type from a large-count constructor answers only to these, which libraries before MPI 4 lack.
 */
#if MPI_VERSION < 4
int PMPI_Type_get_envelope_c(MPI_Datatype, MPI_Count *, MPI_Count *, MPI_Count *, MPI_Count *,
			     int *);
int PMPI_Type_get_contents_c(MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count, int[],
			     MPI_Aint[], MPI_Count[], MPI_Datatype[]);
#endif
#pragma weak PMPI_Type_get_envelope_c
#pragma weak PMPI_Type_get_contents_c

struct envelope {
	MPI_Count integers, addresses, large_counts, children;
	int combiner;
};

static struct envelope envelope_of(MPI_Datatype datatype)
{
	struct envelope found;
	int integers, addresses, children, combiner;

	if (PMPI_Type_get_envelope_c) {
		PMPI_Type_get_envelope_c(datatype, &found.integers, &found.addresses,
					 &found.large_counts, &found.children, &found.combiner);
		return found;
	}
	PMPI_Type_get_envelope(datatype, &integers, &addresses, &children, &combiner);
	return (struct envelope){integers, addresses, 0, children, combiner};
}

/* Large counts stand for the numbers that follow the first few integers. */
static void merge(struct envelope envelope, const int *integers, const MPI_Aint *addresses,
		  const MPI_Count *large_counts, int64_t *numbers)
{
	MPI_Count leading = envelope.combiner == MPI_COMBINER_SUBARRAY ? 1
			    : envelope.combiner == MPI_COMBINER_DARRAY ? 3
								       : 0;

	for (MPI_Count i = 0; i < leading; i++)
		*numbers++ = integers[i];
	for (MPI_Count i = 0; i < envelope.large_counts; i++)
		*numbers++ = large_counts[i];
	for (MPI_Count i = leading; i < envelope.integers; i++)
		*numbers++ = integers[i];
	for (MPI_Count i = 0; i < envelope.addresses; i++)
		*numbers++ = addresses[i];
}

static int fetch(struct contents *contents, MPI_Datatype datatype, struct envelope envelope)
{
	int *integers = calloc(envelope.integers + 1, sizeof(int));
	MPI_Aint *addresses = calloc(envelope.addresses + 1, sizeof(MPI_Aint));
	MPI_Count *large_counts = calloc(envelope.large_counts + 1, sizeof(MPI_Count));
	bool has_memory =
		integers && addresses && large_counts && contents->numbers && contents->children;

	if (has_memory && envelope.large_counts > 0)
		PMPI_Type_get_contents_c(datatype, envelope.integers, envelope.addresses,
					 envelope.large_counts, envelope.children, integers,
					 addresses, large_counts, contents->children);
	else if (has_memory)
		PMPI_Type_get_contents(datatype, (int)envelope.integers, (int)envelope.addresses,
				       (int)envelope.children, integers, addresses,
				       contents->children);
	if (has_memory) {
		merge(envelope, integers, addresses, large_counts, contents->numbers);
		contents->child_count = (int)envelope.children;
	}
	free(integers);
	free(addresses);
	free(large_counts);
	return has_memory ? MPI_SUCCESS : error_no_memory();
}

int contents_init(struct contents *contents, MPI_Datatype datatype, unsigned depth)
{
	struct envelope envelope = envelope_of(datatype);

	*contents = (struct contents){envelope.combiner};
	if (depth > CONTENTS_DEPTH_MAX)
		return error_set(MPI_ERR_TYPE, "a datatype has more than %d levels of constructors",
				 CONTENTS_DEPTH_MAX);
	if (envelope.children > INT_MAX)
		return error_set(MPI_ERR_TYPE, "a struct has more than 2^31 - 1 members");
	if (combiner_is_predefined(envelope.combiner))
		return MPI_SUCCESS;
	contents->numbers =
		calloc(envelope.integers + envelope.addresses + envelope.large_counts + 1,
		       sizeof(int64_t));
	contents->children = calloc(envelope.children + 1, sizeof(MPI_Datatype));

	int error = fetch(contents, datatype, envelope);

	if (error)
		contents_fini(contents);
	return error;
}

void contents_fini(struct contents *contents)
{
	for (int i = 0; i < contents->child_count; i++)
		contents_free_handle(contents->children[i]);
	free(contents->numbers);
	free(contents->children);
}

bool contents_is_predefined(MPI_Datatype datatype)
{
	return combiner_is_predefined(envelope_of(datatype).combiner);
}

MPI_Datatype contents_copy_handle(MPI_Datatype datatype)
{
	MPI_Datatype copy = datatype;
	int combiner = envelope_of(datatype).combiner;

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
