/* Caches each conversion as an attribute of the MPI datatype. */
#include "engine/types/datatype.h"

#include "engine/error.h"
#include "engine/types/contents.h"

#include <pthread.h>

/* Keeps two threads from both setting the attribute, which would drop the first one's value. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int keyval = MPI_KEYVAL_INVALID;

static int datatype_new(MPI_Datatype handle, enum representation representation,
			struct datatype **datatype)
{
	struct datatype *made = malloc(sizeof(*made));

	if (!made)
		return error_no_memory();

	int error = convert_type(handle, representation, &made->type);
	if (error) {
		free(made);
		return error;
	}
	atomic_init(&made->references, 1);
	weft_type_query(made->type, &made->info);
	*datatype = made;
	return MPI_SUCCESS;
}

static int forget(MPI_Datatype handle, int key, void *datatype, void *context)
{
	(void)handle, (void)key, (void)context;
	datatype_release(datatype);
	return MPI_SUCCESS;
}

static int get_cached(MPI_Datatype handle, struct datatype **datatype)
{
	int found, error = MPI_SUCCESS;

	if (keyval == MPI_KEYVAL_INVALID)
		PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &keyval, NULL);
	PMPI_Type_get_attr(handle, keyval, datatype, &found);
	if (!found)
		error = datatype_new(handle, NATIVE, datatype);
	if (error)
		return error;
	if (!found)
		PMPI_Type_set_attr(handle, keyval, *datatype);
	datatype_retain(*datatype);
	return MPI_SUCCESS;
}

int datatype_get(MPI_Datatype handle, enum representation representation,
		 struct datatype **datatype)
{
	if (handle == MPI_DATATYPE_NULL)
		return error_set(MPI_ERR_TYPE, "the datatype is MPI_DATATYPE_NULL");
	if (representation != NATIVE || contents_is_predefined(handle))
		return datatype_new(handle, representation, datatype);

	pthread_mutex_lock(&mutex);
	int error = get_cached(handle, datatype);
	pthread_mutex_unlock(&mutex);
	return error;
}

struct datatype *datatype_retain(struct datatype *datatype)
{
	atomic_fetch_add(&datatype->references, 1);
	return datatype;
}

void datatype_release(struct datatype *datatype)
{
	if (!datatype || atomic_fetch_sub(&datatype->references, 1) > 1)
		return;
	weft_type_free(datatype->type);
	free(datatype);
}
