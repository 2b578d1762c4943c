/* Converted datatypes, shared by counting references. A program may free its handle at any time. */
#pragma once

#include "engine/types/convert.h"

#include <stdatomic.h>

struct datatype {
	atomic_size_t references;
	struct weft_type *type;
	struct weft_type_info info;
};

/* Gives the caller a reference. The native form is made once, and kept with the MPI type. */
int datatype_get(MPI_Datatype handle, enum representation representation,
		 struct datatype **datatype);

/* These make no MPI calls. Releasing NULL does nothing. */
struct datatype *datatype_retain(struct datatype *datatype);
void datatype_release(struct datatype *datatype);

/* Whether any number of tiles make one run of bytes. */
static inline bool datatype_is_dense(const struct datatype *datatype)
{
	return (datatype->info.flags & WEFT_TYPE_CONTIGUOUS) &&
	       (int64_t)datatype->info.size == datatype->info.extent;
}
